#include "image.h"

#include <math.h>

enum { ASYMMETRIC, HALF_PIXEL, PYTORCH_HALF_PIXEL, ALIGN_CORNERS };
enum { FLOOR, CEIL, ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL };

typedef struct {
    float scales[2];
    bool linear;
    int coordinates, rounding; /* -1 means the first */
} resize_params;

const void *create_resize(loader *l, const node *n) {
    (void)n;
    resize_params *r = loader_alloc(l, 1, sizeof *r);
    r->scales[0] = r->scales[1] = 1;
    attribute_floats(l, "scales", r->scales, 2);
    for (int i = 0; i < 2; i++)
        if (!(r->scales[i] > 0 && r->scales[i] <= MAX_WINDOW))
            loader_corrupt(l, "a scale is out of range");
    r->linear = attribute_choice(l, "mode", "nearest linear") == 1;
    r->coordinates = attribute_choice(l, "coordinates",
                                      "asymmetric half_pixel pytorch_half_pixel align_corners");
    r->rounding =
        attribute_choice(l, "rounding", "floor ceil round_prefer_floor round_prefer_ceil");
    return r;
}

/* In float32, as other runtimes do it: the rounding decides which neighbour is nearest. */
static float position(int coordinates, int64_t index, float scale, int64_t from, int64_t to) {
    switch (coordinates) {
    case HALF_PIXEL: return (index + 0.5f) / scale - 0.5f;
    case PYTORCH_HALF_PIXEL: return to > 1 ? (index + 0.5f) / scale - 0.5f : 0;
    case ALIGN_CORNERS: return to > 1 ? (float)index * (from - 1) / (to - 1) : 0;
    default: return index / scale;
    }
}

static double rounded(int rounding, double x) {
    switch (rounding) {
    case CEIL: return ceil(x);
    case ROUND_PREFER_FLOOR: return ceil(x - 0.5);
    case ROUND_PREFER_CEIL: return floor(x + 0.5);
    default: return floor(x);
    }
}

static const sample *samples(planner *p, const resize_params *r, int64_t size, float scale,
                             int64_t count) {
    sample *result = planner_alloc(p, count, sizeof *result);
    for (int64_t i = 0; i < count; i++) {
        double at = fmax(0, fmin(position(r->coordinates, i, scale, size, count), size - 1));
        int64_t near = rounded(r->linear ? FLOOR : r->rounding, at);
        result[i] = (sample){near, MIN(near + 1, size - 1), at - near};
    }
    return result;
}

resampling resize_fit(planner *p, const void *params, const view *inputs) {
    const resize_params *r = params;
    shape x = image_from_graph(p, inputs[0], 0).shape, y = x;
    float scales[2];
    for (int i = 0; i < 2; i++) {
        int64_t from = x.dims[AXIS_H + i], *to = &y.dims[AXIS_H + i];
        bool sized = p->node->input_count > 1;
        *to = sized ? planner_integer(p, inputs[1], i) : (int64_t)(from * r->scales[i]);
        scales[i] = sized ? (float)*to / from : r->scales[i];
        if (*to < 1) planner_reject(p, "its output would be empty");
    }
    if (!shape_valid(y)) planner_reject(p, "its output would be too large");
    return (resampling){r->linear, y, samples(p, r, x.dims[AXIS_H], scales[0], y.dims[AXIS_H]),
                        samples(p, r, x.dims[AXIS_W], scales[1], y.dims[AXIS_W])};
}

typedef struct {
    const kernels *kernels;
    resampling r;
    view in;
    const float *x;
    float *y;
} resize_job;

/* From pixels to elements. */
static sample spaced(sample s, ptrdiff_t step) {
    return (sample){s.near * step, s.far * step, s.weight};
}

static void blend(const float *image, sample row, sample column, float *restrict y, size_t count) {
    const float *top = image + row.near, *bottom = image + row.far;
    for (ptrdiff_t c = 0; c < (ptrdiff_t)count; c++) {
        ptrdiff_t left = column.near + c, right = column.far + c;
        float upper = top[left] + (top[right] - top[left]) * column.weight;
        float lower = bottom[left] + (bottom[right] - bottom[left]) * column.weight;
        y[c] = upper + (lower - upper) * row.weight;
    }
}

/* An item is one row of one output image. */
static void run_resize(const void *job, size_t begin, size_t end) {
    const resize_job *j = job;
    const int64_t *dims = j->r.shape.dims, *steps = j->in.strides;
    const size_t height = dims[AXIS_H], width = dims[AXIS_W], channels = dims[AXIS_C];
    const sample *columns = j->r.columns;
    float *y = j->y + begin * width * channels;
    for (size_t item = begin; item < end; item++) {
        const float *image = j->x + (ptrdiff_t)(item / height) * steps[AXIS_N];
        sample row = spaced(j->r.rows[item % height], steps[AXIS_H]);
        for (size_t i = 0, run; i < width; i += run, y += run * channels) {
            sample column = spaced(columns[i], steps[AXIS_W]);
            run = 1;
            if (j->r.linear) {
                blend(image, row, column, y, channels);
                continue;
            }
            while (i + run < width && columns[i + run].near == columns[i].near) run++;
            operand pixel = {image + row.near + column.near, 1, 0};
            j->kernels->copy(pixel, y, channels, run, channels);
        }
    }
}

view lower_resize(planner *p, const void *params, const view *inputs) {
    resize_job *j = planner_alloc(p, 1, sizeof *j);
    j->kernels = p->kernels;
    j->r = resize_fit(p, params, inputs);
    j->in = copy_to_rows(p, image_from_graph(p, inputs[0], 0));
    shape s = j->r.shape;
    view y = planner_tensor(p, ENGINE_FLOAT32, s);
    planner_bind(p, &j->x, j->in);
    planner_bind(p, &j->y, y);
    planner_step(p, run_resize, j, s.dims[AXIS_N] * s.dims[AXIS_H], shape_count(s) / 2);
    return image_to_graph(y);
}
