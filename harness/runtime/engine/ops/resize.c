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

/* Along one axis, an output is (1 - weight) of the input at `near` and `weight` of that at `far`.
 */
typedef struct {
    ptrdiff_t near, far;
    float weight;
} sample;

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

static const sample *samples(planner *p, const resize_params *r, view x, int axis, float scale,
                             int64_t count) {
    sample *result = planner_alloc(p, count, sizeof *result);
    int64_t size = x.shape.dims[axis];
    for (int64_t i = 0; i < count; i++) {
        double at = fmax(0, fmin(position(r->coordinates, i, scale, size, count), size - 1));
        int64_t near = rounded(r->linear ? FLOOR : r->rounding, at), far = MIN(near + 1, size - 1);
        result[i] = (sample){near * x.strides[axis], far * x.strides[axis], at - near};
    }
    return result;
}

typedef struct {
    const kernels *kernels;
    bool linear;
    const sample *rows, *columns;
    size_t height, width, channels;
    ptrdiff_t image_step;
    const float *x;
    float *y;
} resize_job;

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
    float *y = j->y + begin * j->width * j->channels;
    for (size_t item = begin; item < end; item++) {
        const float *image = j->x + (ptrdiff_t)(item / j->height) * j->image_step;
        sample row = j->rows[item % j->height];
        for (size_t i = 0, run; i < j->width; i += run, y += run * j->channels) {
            run = 1;
            if (j->linear) {
                blend(image, row, j->columns[i], y, j->channels);
                continue;
            }
            while (i + run < j->width && j->columns[i + run].near == j->columns[i].near) run++;
            operand pixel = {image + row.near + j->columns[i].near, 1, 0};
            j->kernels->copy(pixel, y, j->channels, run, j->channels);
        }
    }
}

view lower_resize(planner *p, const void *params, const view *inputs) {
    const resize_params *r = params;
    view x = copy_to_rows(p, image_from_graph(p, inputs[0], 0));
    shape s = x.shape;
    float scales[2];
    for (int i = 0; i < 2; i++) {
        int64_t from = x.shape.dims[AXIS_H + i], *to = &s.dims[AXIS_H + i];
        bool sized = p->node->input_count > 1;
        *to = sized ? planner_integer(p, inputs[1], i) : (int64_t)(from * r->scales[i]);
        scales[i] = sized ? (float)*to / from : r->scales[i];
        if (*to < 1) planner_reject(p, "its output would be empty");
    }
    view y = planner_tensor(p, ENGINE_FLOAT32, s);

    resize_job *j = planner_alloc(p, 1, sizeof *j);
    *j = (resize_job){.kernels = p->kernels,
                      .linear = r->linear,
                      .height = s.dims[AXIS_H],
                      .width = s.dims[AXIS_W],
                      .channels = s.dims[AXIS_C],
                      .image_step = x.strides[AXIS_N]};
    j->rows = samples(p, r, x, AXIS_H, scales[0], j->height);
    j->columns = samples(p, r, x, AXIS_W, scales[1], j->width);
    planner_bind(p, &j->x, x);
    planner_bind(p, &j->y, y);
    planner_step(p, run_resize, j, s.dims[AXIS_N] * j->height, shape_count(s) / 2);
    return image_to_graph(y);
}
