/* The types of tensors, which TensorFlow Lite and LiteRT number alike. */
#pragma once

#include "harness_worker.h"

/* 0 for one that the harness has no name for. */
static inline harness_dtype dtype_of_tflite(int type) {
    static const harness_dtype TYPES[] = {
        [1] = HARNESS_FLOAT32, [2] = HARNESS_INT32,    [3] = HARNESS_UINT8,
        [4] = HARNESS_INT64,   [6] = HARNESS_BOOL,     [7] = HARNESS_INT16,
        [9] = HARNESS_INT8,    [10] = HARNESS_FLOAT16, [11] = HARNESS_FLOAT64,
        [13] = HARNESS_UINT64, [16] = HARNESS_UINT32,  [17] = HARNESS_UINT16,
    };
    return (size_t)type < sizeof TYPES / sizeof *TYPES ? TYPES[type] : 0;
}
