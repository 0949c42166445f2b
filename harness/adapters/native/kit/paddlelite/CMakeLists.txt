# cmake -S . -B build -DPADDLE_LITE=inference_lite_lib.android.armv8 -DANDROID_ABI=arm64-v8a \
#   -DCMAKE_TOOLCHAIN_FILE=$ANDROID_NDK/build/cmake/android.toolchain.cmake && cmake --build build
# harness stress --device pixel8 --model shipped.nb --build native:build/dist
cmake_minimum_required(VERSION 3.18)
project(paddlelite_worker C CXX)
include(../HarnessWorker.cmake)
set(CMAKE_CXX_STANDARD 11)

# MobileConfig's layout changes between releases: the headers must be the library's own.
set(PADDLE_LITE "" CACHE PATH "A Paddle-Lite distribution, which has cxx/include and cxx/lib")
harness_find_runtime("${PADDLE_LITE}" paddle_api.h paddle_light_api_shared)
file(GLOB math "${PADDLE_LITE}/third_party/mklml/lib/*.so") # only distributions for x86 have it

set(linked "${library}")
if(HARNESS_PLATFORM MATCHES "^android") # the NDK's lld refuses the published libraries
  harness_add_stub(paddle_stub "${library}")
  set(linked paddle_stub)
endif()

harness_add_worker(
  SOURCES worker.cc INCLUDE "${headers}" LIBRARIES ${linked} ${math} FILES "${library}" ${math})
