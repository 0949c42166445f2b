#pragma once

#include "arguments.h"
#include "driver.h"

typedef enum {
    KERNEL_CONVOLVE,
    KERNEL_POOL,
    KERNEL_RESIZE,
    KERNEL_MAP,
    KERNEL_GATHER,
    KERNEL_SOFTMAX, /* only for buffers */
    KERNEL_COUNT,
} kernel_id;

/* One use of a kernel. They all have the same parameters, and ignore those that they do not need.
 */
typedef struct {
    place place;
    kernel_id kernel;
    cl_mem a, b, y, weights;
    arguments arguments;
    device_failure *failure;
} launch;

/* Queues it. opencl_build must have succeeded for its place. */
void program_launch(const launch *job);
