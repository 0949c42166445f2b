# What a worker's CMakeLists.txt calls.

set(HARNESS_DIST "${CMAKE_BINARY_DIR}/dist" CACHE PATH "The folder to give to --build native:")

if(ANDROID)
  set(platform "android-${CMAKE_ANDROID_ARCH_ABI}")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(platform linux-arm64-v8a)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
  set(platform linux-armeabi-v7a)
else()
  set(platform "linux-${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(HARNESS_PLATFORM "${platform}" CACHE STRING "The devices that this worker is for")

# harness_find_runtime(PLACE header library)
#
# Sets `headers` and `library` from a runtime's SDK: a folder, an archive of one, or an AAR.
function(harness_find_runtime place header name)
  if(NOT IS_DIRECTORY "${place}" AND EXISTS "${place}")
    file(ARCHIVE_EXTRACT INPUT "${place}" DESTINATION "${CMAKE_BINARY_DIR}/sdk")
    file(GLOB inner LIST_DIRECTORIES true "${CMAKE_BINARY_DIR}/sdk/*")
    set(place "${CMAKE_BINARY_DIR}/sdk")
  endif()
  string(REGEX REPLACE "^(android|linux)-" "" abi "${HARNESS_PLATFORM}")
  file(GLOB modules LIST_DIRECTORIES true "${place}/prefab/modules/*")
  set(search REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH PATHS "${place}" ${inner} ${modules})
  find_path(headers "${header}" ${search} PATH_SUFFIXES headers cxx/include include
    "include/${name}" "include/${name}/core/session")
  find_library(library "${name}" ${search} PATH_SUFFIXES
    "jni/${abi}" "libs/android.${abi}" "cxx/libs/${abi}" cxx/lib lib)
endfunction()

# harness_add_stub(TARGET library)
#
# An empty library with the name and the symbols of a real one, to link against in its place. Old
# linkers left local symbols among a library's global ones, which lld refuses and Android loads.
function(harness_add_stub target real)
  execute_process(COMMAND "${CMAKE_NM}" -D -P --defined-only --extern-only "${real}"
    OUTPUT_VARIABLE listing RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${CMAKE_NM} cannot list the symbols of ${real}")
  endif()
  string(REGEX MATCHALL "[^\n]+" lines "${listing}")
  set(count 0)
  foreach(line IN LISTS lines)
    math(EXPR count "${count} + 1")
    if(line MATCHES "^(_init|_fini) ")
      continue()
    elseif(line MATCHES "^([^ @]+)[^ ]* [TWi] ")
      string(APPEND code "void s${count}(void) __asm__(\"${CMAKE_MATCH_1}\");\n")
      string(APPEND code "void s${count}(void) {}\n")
    elseif(line MATCHES "^([^ @]+)[^ ]* [BDRVu] [0-9a-f]+ 0*([1-9a-f][0-9a-f]*)")
      string(APPEND code "char s${count}[0x${CMAKE_MATCH_2}] __asm__(\"${CMAKE_MATCH_1}\");\n")
    endif()
  endforeach()
  file(WRITE "${CMAKE_BINARY_DIR}/${target}.c" "${code}")
  get_filename_component(name "${real}" NAME)
  add_library(${target} SHARED "${CMAKE_BINARY_DIR}/${target}.c")
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME "${name}")
endfunction()

# harness_add_worker(SOURCES file... [INCLUDE folder...] [LIBRARIES library...] [FILES file...])
#
# Makes the target `worker`, and a folder for `harness stress --build native:FOLDER`:
#
#   HARNESS_DIST/build.yaml                  from beside your CMakeLists.txt
#   HARNESS_DIST/android-arm64-v8a/worker    with the FILES, such as the libraries that it loads
#
# For several ABIs, configure once for each, with the same HARNESS_DIST.
function(harness_add_worker)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;INCLUDE;LIBRARIES;FILES")
  set(kit "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  set(folder "${HARNESS_DIST}/${HARNESS_PLATFORM}")
  find_package(Threads REQUIRED)

  add_executable(worker "${kit}/harness_worker.c" ${arg_SOURCES})
  target_include_directories(worker PRIVATE "${kit}")
  target_include_directories(worker SYSTEM PRIVATE ${arg_INCLUDE})
  target_compile_options(worker PRIVATE -Wall -Wextra -fno-omit-frame-pointer)
  target_link_libraries(worker PRIVATE ${arg_LIBRARIES} Threads::Threads)
  if(HARNESS_PLATFORM MATCHES "^android")
    # Phones with 16 kB pages refuse less, which is what the NDK gives before r28.
    target_link_options(worker PRIVATE "LINKER:-z,max-page-size=16384")
  endif()
  # With no RPATH, the libraries under test can only be those that are pushed beside the worker.
  set_target_properties(worker PROPERTIES
    C_STANDARD 11 RUNTIME_OUTPUT_DIRECTORY "${folder}" SKIP_BUILD_RPATH ON)

  foreach(file IN LISTS arg_FILES)
    get_filename_component(name "${file}" NAME)
    configure_file("${file}" "${folder}/${name}" COPYONLY)
  endforeach()
  configure_file(build.yaml "${HARNESS_DIST}/build.yaml" COPYONLY)
endfunction()
