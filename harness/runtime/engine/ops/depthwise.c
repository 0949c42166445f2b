#include "conv.h"

/* So many pixels at a time are computed and then rounded, where a layer hands on words. */
#define STRETCH 16

void depthwise_pack(loader *l, conv_params *c, constant *weights) {
    size_t channels = c->output_channels, taps = conv_taps(c);
    size_t *row = weights_workspace(l, channels + taps, sizeof *row), *column = row + channels;
    for (size_t i = 0; i < channels; i++) row[i] = i;
    for (size_t tap = 0; tap < taps; tap++) column[tap] = tap * channels;
    c->depthwise_weights =
        weights_scatter(l, weights, (scattering){row, column, taps, taps * channels});
    c->bias = conv_read_bias(l, channels);
    c->method = CONV_DEPTHWISE;
}

typedef struct {
    const kernels *kernels;
    depthwise_row first; /* as if for row 0 of an image with no padding above */
    ptrdiff_t image_step, line_step, height, output_height;
    ptrdiff_t stride, dilation, pad, pixel_size;
    const rounding *rounding; /* NULL for a result in floats */
    float *scratch;           /* a stretch for each thread */
    ptrdiff_t scratch_step;
} depthwise_job;

static void round_row(const depthwise_job *j, const depthwise_row *row) {
    depthwise_row stretch = *row;
    stretch.y = j->scratch + pool_thread_index() * j->scratch_step;
    for (ptrdiff_t first = 0; first < row->output_width; first += STRETCH) {
        stretch.pad = row->pad - first * row->stride;
        stretch.output_width = MIN(STRETCH, row->output_width - first);
        j->kernels->depthwise(&stretch);
        j->kernels->round_to_words(j->rounding, stretch.y, row->channels, stretch.output_width,
                                   row->y + first * j->pixel_size);
    }
}

/* An item is one row of one output image. */
static void run_depthwise(const void *job, size_t begin, size_t end) {
    const depthwise_job *j = job;
    for (ptrdiff_t item = begin; item < (ptrdiff_t)end; item++) {
        depthwise_row row = j->first;
        ptrdiff_t top = item % j->output_height * j->stride - j->pad;
        ptrdiff_t skipped = top < 0 ? DIVIDE_UP(-top, j->dilation) : 0;
        ptrdiff_t reach = MIN(row.kernel_rows, DIVIDE_UP(j->height - top, j->dilation));
        row.kernel_rows = MAX(reach - skipped, 0);
        if (row.kernel_rows) {
            row.x += item / j->output_height * j->image_step +
                     (top + skipped * j->dilation) * j->line_step;
            row.weights += skipped * row.kernel_width * row.channels;
        }
        row.y += item * row.output_width * j->pixel_size;
        if (j->rounding)
            round_row(j, &row);
        else
            j->kernels->depthwise(&row);
    }
}

view depthwise_step(planner *p, const conv_params *c, view x, activation f) {
    window w = c->window;
    int64_t pixel_size = c->hands_on ? (int64_t)words_in_pixel(c->hands_on) : c->output_channels;
    view y = planner_tensor(p, ENGINE_FLOAT32, window_fit(p, &w, x.shape, pixel_size));
    x = copy_to_rows(p, x);

    depthwise_job *j = planner_alloc(p, 1, sizeof *j);
    *j = (depthwise_job){
        .kernels = p->kernels,
        .image_step = x.strides[AXIS_N],
        .line_step = x.strides[AXIS_H],
        .height = x.shape.dims[AXIS_H],
        .output_height = y.shape.dims[AXIS_H],
        .stride = w.strides[0],
        .dilation = w.dilations[0],
        .pad = w.pads[0],
        .pixel_size = pixel_size,
        .rounding = c->hands_on,
        .scratch_step = STRETCH * c->output_channels,
    };
    j->first = (depthwise_row){
        .weights = c->depthwise_weights,
        .bias = c->bias,
        .row_step = x.strides[AXIS_H] * w.dilations[0],
        .pixel_step = x.strides[AXIS_W],
        .channels = c->output_channels,
        .width = x.shape.dims[AXIS_W],
        .output_width = y.shape.dims[AXIS_W],
        .kernel_rows = w.kernel[0],
        .kernel_width = w.kernel[1],
        .stride = w.strides[1],
        .dilation = w.dilations[1],
        .pad = w.pads[1],
        .activation = f,
    };
    shape scratch = {2, {p->threads, j->scratch_step}};
    if (j->rounding) planner_bind(p, &j->scratch, planner_tensor(p, ENGINE_FLOAT32, scratch));
    planner_bind(p, &j->first.x, x);
    planner_bind(p, &j->first.y, y);
    uint64_t results = shape_count(y.shape) / pixel_size * c->output_channels;
    planner_step(p, run_depthwise, j, y.shape.dims[AXIS_N] * y.shape.dims[AXIS_H],
                 results * w.kernel[0] * w.kernel[1] / p->kernels->lanes);
    if (f.kind > LAST_FUSED_ACTIVATION) activation_step(p, f, y, y);
    return y;
}
