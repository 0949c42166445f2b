# cmake -S . -B build -DPADDLE_LITE=inference_lite_lib.android.armv8 -DANDROID_ABI=arm64-v8a \
#   -DCMAKE_TOOLCHAIN_FILE=$ANDROID_NDK/build/cmake/android.toolchain.cmake && cmake --build build
# harness stress --device pixel8 --model shipped.nb --build native:build/dist
cmake_minimum_required(VERSION 3.18)
project(paddlelite_worker C CXX)
include(../HarnessWorker.cmake)
set(CMAKE_CXX_STANDARD 11)

# MobileConfig's layout changes between releases: the headers must be the library's own.
set(PADDLE_LITE "" CACHE PATH "A Paddle-Lite distribution, which has cxx/include and cxx/lib")
find_path(headers paddle_api.h REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  PATHS "${PADDLE_LITE}/cxx/include")
find_library(library paddle_light_api_shared REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  PATHS "${PADDLE_LITE}/cxx/lib")
file(GLOB math "${PADDLE_LITE}/third_party/mklml/lib/*.so") # only distributions for x86 have it

harness_add_worker(
  SOURCES worker.cc INCLUDE "${headers}" LIBRARIES "${library}" ${math} FILES "${library}" ${math})
