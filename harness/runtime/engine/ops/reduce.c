/* Operators that look along whole axes. */
#include "ops.h"

typedef struct {
    int count, axes[MAX_RANK];
} reduce_params;

const void *create_reduce(loader *l, const node *n) {
    (void)n;
    reduce_params *m = loader_alloc(l, 1, sizeof *m);
    m->count = attribute_axes(l, "axes", m->axes);
    for (int i = 1; i < m->count; i++)
        if (m->axes[i] != m->axes[0] + i) loader_corrupt(l, "its axes are not adjacent");
    return m;
}

/* Over the middle axis of [outer, length, inner]. */
typedef struct {
    const kernels *kernels;
    bool maximum;
    size_t length, inner, strips;
    const float *x;
    float *y;
} reduce_job;

#define STRIP 32

/* An item is a strip of the inner axis. */
static void run_reduce(const void *job, size_t begin, size_t end) {
    const reduce_job *j = job;
    for (size_t item = begin; item < end; item++) {
        size_t outer = item / j->strips, first = item % j->strips * STRIP;
        pool_window w = {.x = j->x + outer * j->length * j->inner + first,
                         .pixel_step = j->inner,
                         .rows = 1,
                         .columns = j->length,
                         .channels = MIN(STRIP, j->inner - first)};
        if (j->maximum)
            j->kernels->pool_max(&w, j->y + outer * j->inner + first);
        else if (j->inner == 1)
            j->y[outer] = j->kernels->sum(w.x, j->length) / j->length;
        else
            j->kernels->pool_sum(&w, 1.f / j->length, j->y + outer * j->inner + first);
    }
}

view lower_reduce(planner *p, const void *params, const view *inputs) {
    const reduce_params *m = params;
    view x = inputs[0];
    if (m->count == 0) return x;
    int first = m->axes[0], last = m->axes[m->count - 1];
    require_axis(p, x, last);
    bool pools_channels_last = x.shape.rank == 4 && first == 2 && x.strides[1] == 1;
    if (pools_channels_last) x = view_move_axis(x, 1, 3), first--, last--;
    x = copy_to_row_major(p, x);

    reduce_job *j = planner_alloc(p, 1, sizeof *j);
    *j = (reduce_job){.kernels = p->kernels, .length = 1, .inner = 1};
    j->maximum = p->node->op->variant == VARIANT_MAX;
    shape s = x.shape;
    for (int i = first; i <= last; i++) j->length *= s.dims[i], s.dims[i] = 1;
    for (int i = last + 1; i < s.rank; i++) j->inner *= s.dims[i];
    j->strips = DIVIDE_UP(j->inner, STRIP);
    view y = planner_tensor(p, ENGINE_FLOAT32, s);
    planner_bind(p, &j->x, x);
    planner_bind(p, &j->y, y);
    planner_step(p, run_reduce, j, shape_count(s) / j->inner * j->strips, shape_count(x.shape) / 4);
    return pools_channels_last ? view_move_axis(y, 3, 1) : y;
}

/* An item is one row. */
typedef struct {
    const kernels *kernels;
    size_t length;
    const float *x, *scale, *bias;
    float *y, epsilon;
} rows_job;

static void run_softmax(const void *job, size_t begin, size_t end) {
    const rows_job *j = job;
    for (size_t at = begin * j->length; at < end * j->length; at += j->length)
        j->kernels->softmax(j->x + at, j->y + at, j->length);
}

static void run_layer_norm(const void *job, size_t begin, size_t end) {
    const rows_job *j = job;
    for (size_t at = begin * j->length; at < end * j->length; at += j->length)
        j->kernels->layer_norm(j->x + at, j->scale, j->bias, j->epsilon, j->y + at, j->length);
}

/* `x` is row-major. */
static view rows_step(planner *p, task *run, rows_job *j, view x) {
    view y = planner_tensor(p, ENGINE_FLOAT32, x.shape);
    j->kernels = p->kernels;
    j->length = x.shape.dims[x.shape.rank - 1];
    planner_bind(p, &j->x, x);
    planner_bind(p, &j->y, y);
    planner_step(p, run, j, shape_count(x.shape) / j->length, shape_count(x.shape) * 2);
    return y;
}

view lower_softmax(planner *p, const void *params, const view *inputs) {
    int axis = *(const int *)params, last = inputs[0].shape.rank - 1;
    require_axis(p, inputs[0], axis);
    view x = copy_to_row_major(p, view_move_axis(inputs[0], axis, last));
    view y = rows_step(p, run_softmax, planner_alloc(p, 1, sizeof(rows_job)), x);
    return view_move_axis(y, last, axis);
}

const void *create_layer_norm(loader *l, const node *n) {
    (void)n;
    float *epsilon = loader_alloc(l, 1, sizeof *epsilon);
    *epsilon = attribute_float(l, "epsilon", 1e-5f);
    return epsilon;
}

view lower_layer_norm(planner *p, const void *params, const view *inputs) {
    require_axis(p, inputs[0], 0);
    view x = copy_to_row_major(p, inputs[0]);
    view scale = copy_to_row_major(p, inputs[1]), bias = copy_to_row_major(p, inputs[2]);
    shape row = {1, {x.shape.dims[x.shape.rank - 1]}};
    if (!shape_equal(scale.shape, row) || !shape_equal(bias.shape, row))
        planner_reject(p, "its scale or bias does not fit %s", shape_format(x.shape).text);
    rows_job *j = planner_alloc(p, 1, sizeof *j);
    j->epsilon = *(const float *)params;
    planner_bind(p, &j->scale, scale);
    planner_bind(p, &j->bias, bias);
    return rows_step(p, run_layer_norm, j, x);
}
