/* Arithmetic on two tensors, with broadcasting. */
#include "ops.h"
#include "walk.h"

#include <math.h>

typedef struct {
    const kernels *kernels;
    binary_kind kind;
    engine_dtype dtype;
    walk walk; /* over y, a and b */
    void *y;
    const void *a, *b;
} binary_job;

static void run_vectors(const void *job, size_t begin, size_t end) {
    const binary_job *j = job;
    const ptrdiff_t *a_steps = j->walk.strides[1], *b_steps = j->walk.strides[2];
    for (rectangle r; walk_next(&j->walk, &begin, end, &r);) {
        operand a = {(const float *)j->a + r.offsets[1], a_steps[0], a_steps[1]};
        operand b = {(const float *)j->b + r.offsets[2], b_steps[0], b_steps[1]};
        j->kernels->binary(j->kind, a, b, (float *)j->y + r.offsets[0], r.rows, r.columns);
    }
}

/* Overflow wraps and division by zero gives zero, as in numpy: no file may cause a trap. */
static int64_t combine_integers(binary_kind kind, int64_t a, int64_t b) {
    switch (kind) {
    case BINARY_ADD: return (uint64_t)a + b;
    case BINARY_SUB: return (uint64_t)a - b;
    case BINARY_MUL: return (uint64_t)a * b;
    case BINARY_MAX: return MAX(a, b);
    case BINARY_MIN: return MIN(a, b);
    default: return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
    }
}

static float power(float a, float b) {
    return b == 2 ? a * a : powf(a, b);
}

static void run_scalars(const void *job, size_t begin, size_t end) {
    const binary_job *j = job;
    const ptrdiff_t *a_steps = j->walk.strides[1], *b_steps = j->walk.strides[2];
    for (rectangle r; walk_next(&j->walk, &begin, end, &r);) {
        ptrdiff_t y = r.offsets[0];
        for (ptrdiff_t row = 0; row < (ptrdiff_t)r.rows; row++) {
            for (ptrdiff_t column = 0; column < (ptrdiff_t)r.columns; column++, y++) {
                ptrdiff_t a = r.offsets[1] + row * a_steps[1] + column * a_steps[0];
                ptrdiff_t b = r.offsets[2] + row * b_steps[1] + column * b_steps[0];
                if (j->dtype == ENGINE_FLOAT32)
                    ((float *)j->y)[y] = power(((const float *)j->a)[a], ((const float *)j->b)[b]);
                else
                    ((int64_t *)j->y)[y] = combine_integers(j->kind, ((const int64_t *)j->a)[a],
                                                            ((const int64_t *)j->b)[b]);
            }
        }
    }
}

const void *create_binary(loader *l, const node *n) {
    (void)l;
    return &n->op->variant;
}

/* `x`, broadcast to the shape of `y`, and copied if vectors cannot read it in y's order. */
static view operand_for(planner *p, view x, view y) {
    view spread = view_broadcast(x, y.shape);
    ptrdiff_t step = walk_over((view[]){y, spread}, 2).strides[1][0];
    if (step == 0 || step == 1) return spread;
    shape own = y.shape;
    for (int i = 0; i < own.rank; i++)
        if (spread.strides[i] == 0) own.dims[i] = 1;
    spread.shape = own;
    view copy = tensor_like(p, own, y);
    copy_into(p, copy, spread);
    return view_broadcast(copy, y.shape);
}

shape binary_shape(planner *p, const view *inputs) {
    shape s;
    if (!shape_broadcast(inputs[0].shape, inputs[1].shape, &s))
        planner_reject(p, "cannot broadcast %s and %s", shape_format(inputs[0].shape).text,
                       shape_format(inputs[1].shape).text);
    return s;
}

view lower_binary(planner *p, const void *params, const view *inputs) {
    binary_kind kind = *(const int *)params;
    view a = inputs[0], b = inputs[1];
    if (a.dtype != b.dtype || (kind == BINARY_POW && a.dtype != ENGINE_FLOAT32))
        planner_reject(p, "cannot combine %s and %s", dtype_name(a.dtype), dtype_name(b.dtype));
    shape s = binary_shape(p, inputs);
    view y = shape_equal(a.shape, s)   ? tensor_like(p, s, a)
             : shape_equal(b.shape, s) ? tensor_like(p, s, b)
                                       : planner_tensor(p, a.dtype, s);
    if (shape_count(s) == 0) return y;
    a = operand_for(p, a, y);
    b = operand_for(p, b, y);

    binary_job *j = planner_alloc(p, 1, sizeof *j);
    *j = (binary_job){.kernels = p->kernels, .kind = kind, .dtype = y.dtype};
    j->walk = walk_over((view[]){y, a, b}, 3);
    planner_bind(p, &j->y, y);
    planner_bind(p, &j->a, a);
    planner_bind(p, &j->b, b);
    bool scalar = y.dtype != ENGINE_FLOAT32 || kind == BINARY_POW;
    planner_step(p, scalar ? run_scalars : run_vectors, j, shape_count(s), shape_count(s) / 2);
    return y;
}
