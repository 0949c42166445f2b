#include "image.h"

const void *create_pool(loader *l, const node *n) {
    pool_params *params = loader_alloc(l, 1, sizeof *params);
    params->window = window_read(l);
    attribute_ints(l, "kernel", params->window.kernel, 2, 1, MAX_WINDOW);
    params->average = n->op->variant == VARIANT_AVERAGE;
    params->count_padding = attribute_int(l, "count_include_pad", 0, 0, 1);
    return params;
}

typedef struct {
    const kernels *kernels;
    pool_params params;
    view in;
    shape out;
    const float *x;
    float *y;
} pool_job;

/* Along one axis: the pixels of the image that a window covers, and how many an average counts. */
typedef struct {
    ptrdiff_t start, size, counted;
} extent;

static inline extent covered(const pool_job *j, int axis, ptrdiff_t position) {
    const window *w = &j->params.window;
    ptrdiff_t size = j->in.shape.dims[AXIS_H + axis];
    ptrdiff_t start = position * w->strides[axis] - w->pads[axis], end = start + w->kernel[axis];
    ptrdiff_t inside = MAX(MIN(end, size) - MAX(start, 0), 0);
    ptrdiff_t padded = MIN(end, size + w->pads[axis + 2]) - start;
    return (extent){inside ? MAX(start, 0) : 0, inside, j->params.count_padding ? padded : inside};
}

/* An item is one row of one output image. */
static void run_pool(const void *job, size_t begin, size_t end) {
    const pool_job *j = job;
    const ptrdiff_t height = j->out.dims[AXIS_H], width = j->out.dims[AXIS_W];
    pool_window w = {.row_step = j->in.strides[AXIS_H],
                     .pixel_step = j->in.strides[AXIS_W],
                     .channels = j->out.dims[AXIS_C]};
    float *y = j->y + begin * width * w.channels;
    for (ptrdiff_t item = begin; item < (ptrdiff_t)end; item++) {
        extent rows = covered(j, 0, item % height);
        const float *line = j->x + item / height * j->in.strides[AXIS_N] + rows.start * w.row_step;
        for (ptrdiff_t i = 0; i < width; i++, y += w.channels) {
            extent columns = covered(j, 1, i);
            w.x = line + columns.start * w.pixel_step;
            w.rows = rows.size;
            w.columns = columns.size;
            if (j->params.average)
                j->kernels->pool_sum(&w, 1 / ((float)rows.counted * columns.counted), y);
            else
                j->kernels->pool_max(&w, y);
        }
    }
}

view lower_pool(planner *p, const void *params, const view *inputs) {
    pool_job *j = planner_alloc(p, 1, sizeof *j);
    j->kernels = p->kernels;
    j->params = *(const pool_params *)params;
    window *w = &j->params.window;
    j->in = copy_to_rows(p, image_from_graph(p, inputs[0], 0));
    j->out = window_fit(p, w, j->in.shape, j->in.shape.dims[AXIS_C]);
    view y = planner_tensor(p, ENGINE_FLOAT32, j->out);
    planner_bind(p, &j->x, j->in);
    planner_bind(p, &j->y, y);
    planner_step(p, run_pool, j, j->out.dims[AXIS_N] * j->out.dims[AXIS_H],
                 shape_count(j->out) * w->kernel[0] * w->kernel[1] / p->kernels->lanes);
    return image_to_graph(y);
}
