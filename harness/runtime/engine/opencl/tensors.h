/* Tensors on the device, and the steps that make them.
 *
 * They are views, as on the CPU, so slicing and transposing move nothing. One of rank under 4
 * counts as NCHW with ones for the last axes. It is `packed` if it lies as arguments.h describes.
 */
#pragma once

#include "../ops/ops.h"
#include "memory.h"
#include "programs.h"

/* Its sizes along N, C, H and W. */
int4 tensor_sizes(planner *p, shape s);

/* Adds a step that runs the kernel at the node's place, and returns its packed result. `b` may be
 * NULL. The sources are packed first, unless the kernel is gather. This fills in the job's memory,
 * sizes and strides, and an item for each texel unless it has items already. */
view tensor_compute(planner *p, launch job, view a, const view *b, shape result);
/* The same for a kernel that has an outer and an inner loop of so many `turns`. Past MAX_TERMS it
 * is launched several times, each with the result so far as its `b`. Only the last activates. */
view tensor_accumulate(planner *p, launch job, int2 turns, view a, const view *b, shape result);
