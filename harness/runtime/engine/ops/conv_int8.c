/* What an integer convolution adds to a float one: its weights' layout, and rounding its input. */
#include "../model/packed.h"
#include "conv.h"

#include <math.h>
#include <string.h>

/* Any deeper, and a sum of products of bytes could overflow 32 bits. */
#define MAX_DEPTH 65536

static void read_rounding(loader *l, conv_params *c, size_t per_word) {
    size_t channels = c->input_channels;
    c->rounding = (rounding){channels, conv_per_channel(l, 3, channels),
                             conv_per_channel(l, 4, channels), per_word};
    uint8_t *zero = loader_alloc(l, DIVIDE_UP(channels, per_word), 4);
    for (size_t i = 0; i < channels; i++) {
        float lowest = c->rounding.lowest[i];
        if (!(lowest >= -255 && lowest <= 0 && lowest == floorf(lowest)))
            loader_corrupt(l, "a lowest level is not a whole number from -255 to 0");
        zero[i * 4 / per_word] = -(int)lowest - l->model->kernels->byte_origin;
    }
    c->zero_pixel = zero;
}

/* A byte counts levels from the channel's lowest. The bias puts back what that leaves out. */
static void read_scales_and_bias(loader *l, conv_params *c, constant *weights) {
    gemm_weights *w = &c->weights;
    size_t padded = w->bias_group_step, taps = conv_taps(c), depth = c->input_channels * taps;
    packed p = packed_open(l, weights, "scales", padded * (sizeof(float) + sizeof(int32_t)), WHOLE);
    float *scales = p.data;
    int32_t *left_out = (int32_t *)(scales + padded);
    while (packed_next(l, &p)) {
        int16_t *origins = weights_workspace(l, depth, sizeof *origins);
        for (size_t k = 0; k < depth; k++)
            origins[k] = (int)c->rounding.lowest[k / taps] + l->model->kernels->byte_origin;
        memset(p.data, 0, p.size);
        weights_sum_rows(l, weights, origins, depth, scales, left_out);
    }
    w->scales = scales;
    gemm_read_bias(l, w, w->columns);
    for (size_t o = 0; o < w->columns; o++) w->bias[o] += (double)left_out[o] * scales[o];
}

/* Products of pairs need a spare register, which only a tile of two vectors leaves them. */
static size_t panel_width(const kernels *k, size_t columns) {
    size_t vectors = DIVIDE_UP(columns, k->lanes);
    return k->bytes_per_word == 2 && vectors > 3 ? 2 * k->lanes : gemm_panel_width(k, columns);
}

const void *create_conv_int8(loader *l, const node *n) {
    (void)n;
    conv_params *c = loader_alloc(l, 1, sizeof *c);
    constant *weights = conv_read(l, c, &(size_t){0}); /* it has no attribute for groups */
    size_t outputs = c->output_channels, inputs = c->input_channels;
    size_t taps = conv_taps(c), depth = inputs * taps;
    if (depth > MAX_DEPTH) loader_corrupt(l, "a filter has over %d weights", MAX_DEPTH);
    size_t per_word = l->model->kernels->bytes_per_word, words = DIVIDE_UP(inputs, per_word);
    /* Products of pairs save less than Winograd does, which takes the same levels as floats. */
    bool in_floats = per_word == 2 && winograd_suits(c);
    read_rounding(l, c, in_floats ? 1 : per_word);
    if (in_floats) {
        winograd_pack(l, c, weights);
        return c;
    }

    gemm_weights *w = &c->weights;
    *w = gemm_lay_out_panels(l, 1, taps * words, outputs, panel_width(l->model->kernels, outputs));
    size_t *row = weights_workspace(l, outputs + depth, sizeof *row), *column = row + outputs;
    for (size_t o = 0; o < outputs; o++) row[o] = gemm_column_offset(w, 0, o) * 4;
    for (size_t k = 0; k < depth; k++) {
        size_t channel = k / taps, word = k % taps * words + channel / per_word;
        column[k] = word * w->row_step * 4 + channel % per_word * 4 / per_word;
    }
    scattering how = {row, column, depth, gemm_count(w) * 4};
    w->data = weights_scatter_bytes(l, weights, how, per_word == 2);
    read_scales_and_bias(l, c, weights);
    return c;
}

typedef struct {
    const kernels *kernels;
    const rounding *rounding;
    const float *x;
    float *words;
    size_t height, width;
    ptrdiff_t x_steps[3], word_steps[2];
} rounding_job;

/* An item is one row of one image. */
static void run_rounding(const void *job, size_t begin, size_t end) {
    const rounding_job *j = job;
    for (size_t item = begin; item < end; item++) {
        ptrdiff_t image = item / j->height, row = item % j->height;
        const float *x = j->x + (image * j->x_steps[AXIS_N] + row * j->x_steps[AXIS_H]);
        float *words = j->words + (image * j->word_steps[AXIS_N] + row * j->word_steps[AXIS_H]);
        j->kernels->round_to_words(j->rounding, x, j->x_steps[AXIS_W], j->width, words);
    }
}

view conv_round_input(planner *p, const conv_params *c, view x, const int *pads) {
    x = copy_to_rows(p, x);
    shape s = x.shape;
    s.dims[AXIS_C] = DIVIDE_UP(s.dims[AXIS_C], (int64_t)c->rounding.per_word);
    view zero = planner_known(p, ENGINE_FLOAT32, (shape){1, {s.dims[AXIS_C]}}, c->zero_pixel);
    view inside, y = conv_frame(p, s, pads, zero, &inside);

    rounding_job *j = planner_alloc(p, 1, sizeof *j);
    *j = (rounding_job){
        .kernels = p->kernels,
        .rounding = &c->rounding,
        .height = s.dims[AXIS_H],
        .width = s.dims[AXIS_W],
        .x_steps = {x.strides[AXIS_N], x.strides[AXIS_H], x.strides[AXIS_W]},
        .word_steps = {y.strides[AXIS_N], y.strides[AXIS_H]},
    };
    planner_bind(p, &j->x, x);
    planner_bind(p, &j->words, inside);
    planner_step(p, run_rounding, j, s.dims[AXIS_N] * s.dims[AXIS_H], shape_count(x.shape) / 2);
    return y;
}
