#include "plan.h"
#include "opencl/opencl.h"
#include "ops/ops.h"

#include <string.h>
#include <time.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

static view lower(planner *p, const node *n, const view *values) {
    view *inputs = planner_alloc(p, n->input_count, sizeof *inputs);
    p->node = n;
    p->folding = false;
    bool all_known = true;
    for (uint32_t i = 0; i < n->input_count; i++) {
        if (node_has_packed(n, i)) continue;
        view v = values[n->inputs[i]];
        if (n->op->lower != lower_shape) v = opencl_move(p, v, n->place);
        inputs[i] = v;
        all_known &= v.buffer->known;
        if (i < n->op->float_inputs && v.dtype != ENGINE_FLOAT32)
            planner_reject(p, "input %u is %s, not float32", i, dtype_name(v.dtype));
        if (i < n->op->float_inputs && shape_count(v.shape) == 0)
            planner_reject(p, "input %u is empty: %s", i, shape_format(v.shape).text);
    }
    p->folding = all_known;
    return n->op->lower(p, n->params, inputs);
}

static void bind_outputs(planner *p, const model *m, view *values) {
    p->folding = false;
    for (uint32_t i = 0; i < m->output_count; i++) {
        view *v = &values[m->output_values[i]];
        *v = copy_to_row_major(p, opencl_move(p, *v, PLACE_CPU));
    }
    /* Bound after the last step, so they live to the end. */
    p->plan->outputs = planner_alloc(p, m->output_count, sizeof(engine_tensor));
    for (uint32_t i = 0; i < m->output_count; i++) {
        view v = values[m->output_values[i]];
        engine_tensor *output = &p->plan->outputs[i];
        *output = (engine_tensor){.dtype = v.dtype, .rank = v.shape.rank};
        memcpy(output->shape, v.shape.dims, v.shape.rank * sizeof(int64_t));
        planner_bind(p, &output->data, v);
    }
}

static void allocate_buffers(planner *p) {
    plan *result = p->plan;
    uint64_t size = arena_lay_out(p->scope, &result->memory, result->buffers);
    if (!result->arena || size > result->arena_size) {
        region_free(&result->arena_memory);
        result->arena = NULL;
        result->arena = region_alloc_data(p->scope, &result->arena_memory, size);
        result->arena_size = size;
    }
    for (buffer *b = result->buffers; b; b = b->next) b->data = result->arena + b->offset;
    opencl_allocate(p);
    planner_resolve(p);
}

typedef struct {
    plan *plan;
    const model *model;
    const engine_tensor *inputs;
    int threads;
} request;

static void build(scope *s, void *argument) {
    const request *r = argument;
    const model *m = r->model;
    planner p = {.scope = s,
                 .plan = r->plan,
                 .kernels = m->kernels,
                 .model = m,
                 .threads = r->threads,
                 .last_step = &r->plan->steps};
    view *values = planner_alloc(&p, (uint64_t)m->input_count + m->constant_count + m->node_count,
                                 sizeof *values);
    view *next = values;
    for (const engine_tensor *t = r->inputs; t < r->inputs + m->input_count; t++) {
        shape given = {.rank = t->rank};
        memcpy(given.dims, t->shape, sizeof given.dims);
        *next = planner_known(&p, t->dtype, given, t->data);
        next++->buffer->known = false;
    }
    for (const constant *c = m->constants; c < m->constants + m->constant_count; c++, next++)
        if (c->data) *next = planner_known(&p, c->is.dtype, c->is.shape, c->data);
    for (const node *n = m->nodes; n < m->nodes + m->node_count; n++)
        *next++ = lower(&p, n, values);
    bind_outputs(&p, m, values);
    allocate_buffers(&p);
}

/* All but the arena. */
static void forget(plan *p) {
    opencl_release(p->allocations);
    region_free(&p->memory);
    p->allocations = NULL;
    p->steps = NULL;
    p->buffers = NULL;
}

engine_status plan_build(plan *p, const model *m, const engine_tensor *inputs, int threads,
                         engine_error *error) {
    forget(p);
    return scope_run(build, &(request){p, m, inputs, threads}, error);
}

/* Lets AddressSanitizer see inside the arena: only the buffers alive at a step may be touched. */
static void guard_arena(const plan *p, size_t step_index) {
#ifdef __SANITIZE_ADDRESS__
    __asan_poison_memory_region(p->arena, p->arena_size);
    for (const buffer *b = p->buffers; b; b = b->next)
        if (b->first_step <= step_index && step_index <= b->last_step)
            __asan_unpoison_memory_region(b->data, b->size);
#else
    (void)p, (void)step_index;
#endif
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

engine_status plan_run(plan *p, pool *threads, uint64_t *nanoseconds, engine_error *error) {
    size_t index = 0;
    p->failure.code = 0;
    for (const step *s = p->steps; s && !p->failure.code; s = s->next) {
        guard_arena(p, index++);
        uint64_t start = nanoseconds ? now() : 0;
        pool_run(threads, s->run, s->job, s->items, s->work);
        if (nanoseconds && p->allocations) opencl_finish(&p->failure);
        if (nanoseconds) nanoseconds[s->node] += now() - start;
    }
    guard_arena(p, index);
    return opencl_status(p->failure, error);
}

void plan_free(plan *p) {
    forget(p);
    region_free(&p->arena_memory);
}
