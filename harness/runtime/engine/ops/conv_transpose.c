/* Where the kernel tiles the output, as in most upsampling layers, each input pixel gives one tile
 * by a 1x1 convolution. Any other case is an ordinary convolution, with the kernel turned round,
 * over the input spread out among zeros. */
#include "conv.h"

typedef struct {
    conv_params conv;
    int output_padding[2];
    bool tiles;
} transposed_params;

const void *create_conv_transpose(loader *l, const node *n) {
    (void)n;
    transposed_params *t = loader_alloc(l, 1, sizeof *t);
    conv_params *c = &t->conv;
    size_t groups;
    constant *weights = conv_read(l, c, &groups);
    attribute_ints(l, "output_padding", t->output_padding, 2, 0, MAX_WINDOW);
    const int64_t *dims = weights->is.shape.dims;
    size_t inputs = dims[0] / groups, outputs = dims[1], taps = conv_taps(c);
    t->tiles = groups == 1;
    for (int i = 0; i < 2; i++)
        t->tiles &= c->window.kernel[i] == c->window.strides[i] && c->window.dilations[i] == 1 &&
                    !c->window.pads[i] && !c->window.pads[i + 2] && !t->output_padding[i];

    gemm_weights *w = &c->weights;
    *w = t->tiles ? gemm_lay_out(l, 1, inputs, taps * outputs)
                  : gemm_lay_out(l, groups, taps * inputs, outputs);
    c->input_channels = dims[0];
    c->output_channels = groups * w->columns;
    size_t *row = weights_workspace(l, dims[0] + outputs * taps, sizeof *row),
           *column = row + dims[0];
    for (size_t i = 0; i < groups * inputs; i++)
        row[i] = i / inputs * w->group_step + i % inputs * w->row_step;
    for (size_t j = 0; j < outputs * taps; j++) {
        size_t output = j / taps, tap = j % taps;
        column[j] =
            t->tiles ? gemm_column_offset(w, 0, tap * outputs + output)
                     : gemm_column_offset(w, 0, output) + (taps - 1 - tap) * inputs * w->row_step;
    }
    w->data = weights_scatter(l, weights, (scattering){row, column, outputs * taps, gemm_count(w)});
    gemm_read_bias(l, w, groups * outputs);
    return t;
}

static const window POINT = {
    .kernel = {1, 1}, .strides = {1, 1}, .dilations = {1, 1}, .pad_mode = PAD_AS_GIVEN};

static view by_tiles(planner *p, const conv_params *c, view x) {
    const int64_t *in = x.shape.dims, high = c->window.kernel[0], wide = c->window.kernel[1];
    int64_t channels = c->output_channels / (high * wide);
    view tiles = copy_to_shape(p, conv_dense(p, c, POINT, x, NULL),
                               (shape){6, {in[0], in[1], in[2], high, wide, channels}});
    return copy_to_shape(p, view_move_axis(tiles, 3, 2),
                         (shape){4, {in[0], in[1] * high, in[2] * wide, channels}});
}

static view by_spreading(planner *p, const transposed_params *t, view x) {
    const window *given = &t->conv.window;
    shape s = x.shape;
    for (int i = 0; i < 2; i++)
        s.dims[AXIS_H + i] = (s.dims[AXIS_H + i] - 1) * given->strides[i] + 1 +
                             2 * (window_span(given, i) - 1) + t->output_padding[i];
    view spread = planner_tensor(p, ENGINE_FLOAT32, s), pixels = spread, kept = spread;
    window w = POINT;
    for (int i = 0; i < 2; i++) {
        int axis = AXIS_H + i;
        int64_t span = window_span(given, i);
        int64_t size = s.dims[axis] - given->pads[i] - given->pads[i + 2];
        if (size < span) planner_reject(p, "its pads leave no output");
        pixels = view_slice(pixels, axis, span - 1, x.shape.dims[axis], given->strides[i]);
        kept = view_slice(kept, axis, given->pads[i], size, 1);
        w.kernel[i] = given->kernel[i];
        w.dilations[i] = given->dilations[i];
    }
    fill_with_zeros(p, spread);
    copy_into(p, pixels, x);
    return conv_dense(p, &t->conv, w, kept, NULL);
}

view lower_conv_transpose(planner *p, const void *params, const view *inputs) {
    const transposed_params *t = params;
    view x = image_from_graph(p, inputs[0], t->conv.input_channels);
    return image_to_graph(t->tiles ? by_tiles(p, &t->conv, x) : by_spreading(p, t, x));
}
