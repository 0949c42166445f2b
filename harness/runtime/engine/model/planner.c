#include "planner.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct binding {
    void *pointer;
    const buffer *buffer;
    int64_t offset;
    struct binding *next;
} binding;

void planner_reject(planner *p, const char *format, ...) {
    char detail[384];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    scope_fail(p->scope, ENGINE_INPUT_MISMATCH, "input mismatch: %s '%s': %s", p->node->op_name,
               p->node->name, detail);
}

void *planner_alloc(planner *p, uint64_t count, size_t size) {
    return region_alloc(p->scope, &p->plan->memory, count, size);
}

view planner_known(planner *p, engine_dtype dtype, shape s, const void *data) {
    buffer *b = planner_alloc(p, 1, sizeof *b);
    *b = (buffer){.data = (char *)data, .known = true};
    return view_row_major(dtype, s, b);
}

view planner_tensor(planner *p, engine_dtype dtype, shape s) {
    if (!shape_valid(s))
        planner_reject(p, "it would need a tensor of shape %s", shape_format(s).text);
    uint64_t size = shape_count(s) * dtype_size(dtype);
    if (p->folding)
        return planner_known(p, dtype, s, region_alloc_data(p->scope, &p->plan->memory, size));
    buffer *b = planner_alloc(p, 1, sizeof *b);
    *b = (buffer){.size = size, .first_step = SIZE_MAX, .next = p->plan->buffers};
    p->plan->buffers = b;
    return view_row_major(dtype, s, b);
}

int64_t planner_integer(planner *p, view v, int64_t index) {
    if (v.dtype != ENGINE_INT64 || v.shape.rank != 1 || index >= v.shape.dims[0])
        planner_reject(p, "expected a longer int64 vector, not %s %s", dtype_name(v.dtype),
                       shape_format(v.shape).text);
    if (!v.buffer->known)
        scope_fail(p->scope, ENGINE_UNSUPPORTED,
                   "unsupported operator: the shape of %s '%s' depends on the values of an input",
                   p->node->op_name, p->node->name);
    return ((const int64_t *)v.buffer->data)[v.offset + index * v.strides[0]];
}

static void resolve(const binding *b) {
    char *address = b->buffer->data + b->offset;
    memcpy(b->pointer, &address, sizeof address);
}

void planner_bind(planner *p, void *pointer, view v) {
    int64_t offset = shape_count(v.shape) ? v.offset * (int64_t)dtype_size(v.dtype) : 0;
    binding b = {pointer, v.buffer, offset, p->bindings};
    if (v.buffer->data) {
        resolve(&b);
        return;
    }
    v.buffer->first_step = MIN(v.buffer->first_step, p->step_count);
    v.buffer->last_step = p->step_count;
    p->bindings = planner_alloc(p, 1, sizeof b);
    *p->bindings = b;
}

void planner_step(planner *p, task *run, const void *job, size_t items, uint64_t work) {
    if (items == 0) return;
    if (p->folding) {
        run(job, 0, items);
        return;
    }
    step *s = planner_alloc(p, 1, sizeof *s);
    *s = (step){
        .run = run, .job = job, .items = items, .work = work, .node = p->node - p->model->nodes};
    *p->last_step = s;
    p->last_step = &s->next;
    p->step_count++;
}

void planner_resolve(const planner *p) {
    for (const binding *b = p->bindings; b; b = b->next) resolve(b);
}
