/* A convolution is a product whose rows are windows of the padded image, read in place. */
#include "conv.h"

#include <string.h>

constant *conv_read(loader *l, conv_params *c, size_t *groups) {
    constant *weights = weights_take(l, 1, 4);
    const int64_t *dims = weights->is.shape.dims;
    *groups = attribute_int(l, "group", 1, 1, dims[0]);
    if (dims[0] % *groups) loader_corrupt(l, "group does not divide the channels");
    c->input_channels = dims[1] * *groups;
    c->output_channels = dims[0];
    c->window = window_read(l);
    c->window.kernel[0] = dims[2];
    c->window.kernel[1] = dims[3];
    c->activation = activation_fused(l);
    return weights;
}

static float *padded_zeros(loader *l, size_t count) {
    size_t bytes = ROUND_UP(count, l->model->kernels->lanes) * sizeof(float);
    return memset(region_alloc_data(l->scope, &l->model->memory, bytes), 0, bytes);
}

const float *conv_per_channel(loader *l, uint32_t input, size_t channels) {
    const float *values = weights_vector(l, input, channels);
    return memcpy(padded_zeros(l, channels), values, channels * sizeof *values);
}

const float *conv_read_bias(loader *l, size_t channels) {
    return l->node->input_count > 2 ? conv_per_channel(l, 2, channels) : padded_zeros(l, channels);
}

const void *create_conv(loader *l, const node *n) {
    (void)n;
    conv_params *c = loader_alloc(l, 1, sizeof *c);
    size_t groups;
    constant *weights = conv_read(l, c, &groups);
    size_t outputs = c->output_channels, inputs = c->input_channels / groups;
    size_t taps = conv_taps(c), depth = inputs * taps;
    if (groups > 1 && groups == outputs && inputs == 1) {
        depthwise_pack(l, c, weights);
        return c;
    }
    if (groups == 1 && winograd_suits(c)) {
        winograd_pack(l, c, weights);
        return c;
    }

    gemm_weights *w = &c->weights;
    *w = gemm_lay_out(l, groups, depth, outputs / groups);
    size_t *row = weights_workspace(l, outputs + depth, sizeof *row), *column = row + outputs;
    for (size_t o = 0; o < outputs; o++)
        row[o] = gemm_column_offset(w, o / w->columns, o % w->columns);
    for (size_t k = 0; k < depth; k++) column[k] = (k % taps * inputs + k / taps) * w->row_step;
    w->data = weights_scatter(l, weights, (scattering){row, column, depth, gemm_count(w)});
    gemm_read_bias(l, w, outputs);
    return c;
}

view conv_frame(planner *p, shape s, const int *pads, view pixel, view *inside) {
    shape framed = s;
    framed.dims[AXIS_H] += pads[0] + pads[2];
    framed.dims[AXIS_W] += pads[1] + pads[3];
    view y = *inside = planner_tensor(p, ENGINE_FLOAT32, framed);
    for (int i = 0; i < 2; i++) {
        int axis = AXIS_H + i;
        view before = view_slice(*inside, axis, 0, pads[i], 1);
        view after = view_slice(*inside, axis, pads[i] + s.dims[axis], pads[i + 2], 1);
        copy_into(p, before, view_broadcast(pixel, before.shape));
        copy_into(p, after, view_broadcast(pixel, after.shape));
        *inside = view_slice(*inside, axis, pads[i], s.dims[axis], 1);
    }
    return y;
}

/* Copying costs little beside the product, and leaves the kernel no borders to care about. */
static view with_border(planner *p, view x, const int *pads) {
    static const float zero;
    if (!(pads[0] | pads[1] | pads[2] | pads[3])) return copy_to_rows(p, x);
    view pixel = planner_known(p, ENGINE_FLOAT32, (shape){0}, &zero);
    view inside, y = conv_frame(p, x.shape, pads, pixel, &inside);
    copy_into(p, inside, x);
    return y;
}

view conv_dense(planner *p, const conv_params *c, window w, view x, const view *residual) {
    shape s = window_fit(p, &w, x.shape, c->output_channels);
    view y = planner_tensor(p, ENGINE_FLOAT32, s);
    x = c->weights.scales ? conv_round_input(p, c, x, w.pads) : with_border(p, x, w.pads);
    int64_t groups = c->weights.groups, channels = x.shape.dims[AXIS_C];

    /* Where a window's pixels are adjacent in memory, each of its rows is one run. */
    bool joined = groups == 1 && w.dilations[1] == 1 && x.strides[AXIS_W] == channels;
    int runs = joined ? 1 : w.kernel[1];
    gemm g = {.weights = c->weights, .tap_count = w.kernel[0] * runs, .activation = c->activation};
    ptrdiff_t *taps = planner_alloc(p, g.tap_count, sizeof *taps);
    for (int64_t i = 0; i < w.kernel[0]; i++)
        for (int64_t j = 0; j < runs; j++)
            taps[i * runs + j] =
                i * w.dilations[0] * x.strides[AXIS_H] + j * w.dilations[1] * x.strides[AXIS_W];
    g.taps = taps;

    for (int i = 0; i < 2; i++) x = view_slice(x, AXIS_H + i, 0, s.dims[AXIS_H + i], w.strides[i]);
    g.a = view_move_axis(view_slice(x, AXIS_C, 0, groups, channels / groups), AXIS_C, 0);
    shape by_group = {3, {shape_count(s) / c->output_channels, groups, c->weights.columns}};
    g.c = view_move_axis(copy_to_shape(p, y, by_group), 1, 0);
    g.residual = residual;
    gemm_step(p, &g);
    return y;
}

static view convolve(planner *p, const conv_params *c, view x, const view *residual) {
    if (c->method == CONV_PRODUCT) return conv_dense(p, c, c->window, x, residual);
    if (c->method == CONV_WINOGRAD) {
        if (c->rounding.per_word) x = conv_round_input(p, c, x, (const int[4]){0});
        return winograd_step(p, c, x, residual);
    }
    if (!residual) return depthwise_step(p, c, x, c->activation);
    /* Too rare to be worth a place in the depthwise kernel. */
    view terms[] = {depthwise_step(p, c, x, (activation){0}), *residual};
    view y = lower_binary(p, &(int){BINARY_ADD}, terms);
    activation_step(p, c->activation, y, y);
    return y;
}

view lower_conv(planner *p, const void *params, const view *inputs) {
    const conv_params *c = params;
    view x = image_from_graph(p, inputs[0], c->given_words ? 0 : c->input_channels);
    uint32_t last = p->node->op->max_inputs - 1; /* the residual */
    if (p->node->input_count <= last) return image_to_graph(convolve(p, c, x, NULL));

    window w = c->window;
    view residual = copy_to_row_major(p, image_from_graph(p, inputs[last], c->output_channels));
    if (!shape_equal(residual.shape, window_fit(p, &w, x.shape, c->output_channels)))
        planner_reject(p, "its residual has the shape %s", shape_format(inputs[last].shape).text);
    return image_to_graph(convolve(p, c, x, &residual));
}
