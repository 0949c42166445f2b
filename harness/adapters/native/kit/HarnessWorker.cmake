# harness_add_worker(SOURCES file... [INCLUDE folder...] [LIBRARIES library...] [FILES file...])
#
# Makes the target `worker`, and a folder for `harness stress --build native:FOLDER`:
#
#   HARNESS_DIST/build.yaml                  from beside your CMakeLists.txt
#   HARNESS_DIST/android-arm64-v8a/worker    with the FILES, such as the libraries that it loads
#
# For several ABIs, configure once for each, with the same HARNESS_DIST.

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
  # With no RPATH, the libraries under test can only be those that are pushed beside the worker.
  set_target_properties(worker PROPERTIES
    C_STANDARD 11 RUNTIME_OUTPUT_DIRECTORY "${folder}" SKIP_BUILD_RPATH ON)

  foreach(file IN LISTS arg_FILES)
    get_filename_component(name "${file}" NAME)
    configure_file("${file}" "${folder}/${name}" COPYONLY)
  endforeach()
  configure_file(build.yaml "${HARNESS_DIST}/build.yaml" COPYONLY)
endfunction()
