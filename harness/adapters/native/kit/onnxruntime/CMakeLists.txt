# cmake -S . -B build -DONNXRUNTIME=FOLDER && cmake --build build
# harness stress --device local --model ocr_rec --build native:build/dist
cmake_minimum_required(VERSION 3.18)
project(onnxruntime_worker C)
include(../HarnessWorker.cmake)

set(ONNXRUNTIME "" CACHE PATH "ONNX Runtime's AAR, or its folder that has include/ and lib/")
harness_find_runtime("${ONNXRUNTIME}" onnxruntime_c_api.h onnxruntime)

# The worker asks for the library by its soname. conda-forge's needs the libstdc++ beside it.
file(GLOB loaded "${library}.1" "${ONNXRUNTIME}/lib/libstdc++.so.6")
if(NOT loaded)
  set(loaded "${library}")
endif()

harness_add_worker(SOURCES worker.c INCLUDE "${headers}" LIBRARIES "${library}" FILES ${loaded})
