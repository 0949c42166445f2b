/* A model compiled for one set of input shapes: a list of steps with every address filled in.
 *
 * Operators lower themselves into steps over buffers that have no address yet. Once all have, the
 * buffers are laid out in one arena. A node whose inputs are all known already (arithmetic on
 * shapes) runs at once instead, through the same steps. */
#pragma once

#include "../base/pool.h"
#include "model.h"

typedef struct buffer {
    char *data; /* NULL until the arena is laid out, unless the buffer lives elsewhere */
    bool known; /* its contents are final while planning */
    uint64_t size, offset;
    size_t first_step, last_step;
    struct buffer *next, *next_by_offset;
    /* On a device, `data` is the driver's handle and `size` counts texels (opencl/memory.h). */
    place place;
    int channels;
    struct allocation *allocation;
} buffer;

typedef struct step {
    task *run;
    const void *job;
    size_t items;
    uint64_t work;
    size_t node; /* the index of the one that it is part of */
    struct step *next;
} step;

/* The first call to the driver that has failed, unless the code is 0. */
typedef struct {
    const char *call;
    int32_t code;
} device_failure;

/* A zeroed plan is an empty one. */
typedef struct {
    region memory;
    region arena_memory; /* kept from one set of shapes to the next, while it is large enough */
    char *arena;
    uint64_t arena_size;
    step *steps;
    buffer *buffers; /* those in the arena */
    engine_tensor *outputs;
    struct allocation *allocations; /* on the device */
    device_failure failure;         /* of this run; a step that sets it is the last */
} plan;

/* arena.c: gives each buffer of the list an offset, and returns the size that they need. */
uint64_t arena_lay_out(scope *s, region *scratch, buffer *buffers);

/* What operators lower themselves with. */

typedef struct {
    scope *scope;
    plan *plan;
    const kernels *kernels;
    const model *model;
    const node *node;
    int threads;
    bool folding; /* the node runs now, not in each inference */
    size_t step_count;
    step **last_step;
    struct binding *bindings;
    buffer *device_buffers; /* the latest first */
} planner;

/* The node cannot work on tensors of the shapes that it was given. */
_Noreturn void planner_reject(planner *p, const char *format, ...) PRINTF_LIKE(2);
/* Zeroed memory that lives as long as the plan. */
void *planner_alloc(planner *p, uint64_t count, size_t size);
/* A new row-major tensor. */
view planner_tensor(planner *p, engine_dtype dtype, shape s);
/* A view of data that is final and outlives the plan. */
view planner_known(planner *p, engine_dtype dtype, shape s, const void *data);
/* Element `index` of an int64 vector, which must not depend on the values of the inputs. */
int64_t planner_integer(planner *p, view v, int64_t index);
/* The next step uses `v`: `pointer`, the address of a pointer in its job, will be set to it. */
void planner_bind(planner *p, void *pointer, view v);
void planner_step(planner *p, task *run, const void *job, size_t items, uint64_t work);
/* Sets every pointer that was bound, once all buffers have their memory. */
void planner_resolve(const planner *p);
