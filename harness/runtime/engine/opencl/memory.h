/* Memory on the device. A model owns that of its weights, and a plan that of its tensors. */
#pragma once

#include "driver.h"

#define TEXEL_BYTES (4 * sizeof(float))

/* A read-only copy, which lives as long as the model. */
cl_mem memory_constant(loader *l, const float *texels, uint64_t count);

/* A buffer of the plan, for so many texels. Its `data` will be a cl_mem. */
buffer *memory_buffer(planner *p, place where, uint64_t texels);
/* The next step uses the buffer: *handle will be set to it. */
void memory_bind(planner *p, cl_mem *handle, buffer *b);

/* Host memory that one of the next two can fill or read. */
buffer *memory_staging(planner *p, const buffer *on_device);
/* Steps that copy a whole buffer of floats, and wait for it. */
void memory_write(planner *p, buffer *on_device, buffer *staging);
void memory_read(planner *p, buffer *on_device, buffer *staging);
