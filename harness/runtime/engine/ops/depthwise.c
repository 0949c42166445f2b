#include "conv.h"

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
    ptrdiff_t stride, dilation, pad;
} depthwise_job;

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
        row.y += item * row.output_width * row.channels;
        j->kernels->depthwise(&row);
    }
}

view depthwise_step(planner *p, const conv_params *c, view x, activation f) {
    window w = c->window;
    view y = planner_tensor(p, ENGINE_FLOAT32, window_fit(p, &w, x.shape, c->output_channels));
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
    planner_bind(p, &j->first.x, x);
    planner_bind(p, &j->first.y, y);
    planner_step(p, run_depthwise, j, y.shape.dims[AXIS_N] * y.shape.dims[AXIS_H],
                 shape_count(y.shape) * w.kernel[0] * w.kernel[1] / p->kernels->lanes);
    if (f.kind > LAST_FUSED_ACTIVATION) activation_step(p, f, y, y);
    return y;
}
