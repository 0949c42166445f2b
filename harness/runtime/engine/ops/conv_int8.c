/* What an integer convolution adds to a float one: its weights' layout, and rounding its input. */
#include "../model/packed.h"
#include "conv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Any deeper, and a sum of products of bytes could overflow 32 bits. */
#define MAX_DEPTH 65536

static void read_levels(loader *l, conv_params *c) {
    size_t channels = c->input_channels;
    c->rounding = (rounding){.channels = channels,
                             .factors = conv_per_channel(l, 3, channels),
                             .lowest = conv_per_channel(l, 4, channels)};
    for (size_t i = 0; i < channels; i++) {
        float lowest = c->rounding.lowest[i];
        if (!(lowest >= -255 && lowest <= 0 && lowest == floorf(lowest)))
            loader_corrupt(l, "a lowest level is not a whole number from -255 to 0");
    }
}

/* A depthwise layer that nothing else reads can round its result while that is in the nearest
 * cache. The tensor between the two then never exists as floats. */
static void ask_for_words(loader *l, conv_params *c) {
    const node *n = model_producer(l->model, l->node->inputs[0]);
    if (!n || n->op->create != create_conv || n->place != PLACE_CPU || n->reads > 1) return;
    conv_params *before = (conv_params *)n->params;
    const int *pads = c->window.pads;
    bool padded = c->window.pad_mode != PAD_AS_GIVEN || pads[0] | pads[1] | pads[2] | pads[3];
    bool has_residual = n->input_count == n->op->max_inputs;
    c->given_words = before->method == CONV_DEPTHWISE && !has_residual && !padded &&
                     before->activation.kind <= LAST_FUSED_ACTIVATION &&
                     before->output_channels == c->input_channels;
    if (c->given_words) before->hands_on = &c->rounding;
}

static void choose_words(loader *l, conv_params *c, size_t per_word) {
    c->rounding.per_word = per_word;
    uint8_t *zero = loader_alloc(l, words_in_pixel(&c->rounding), 4);
    for (size_t i = 0; i < c->rounding.channels; i++)
        zero[i * 4 / per_word] = -(int)c->rounding.lowest[i] - l->model->kernels->byte_origin;
    c->zero_pixel = zero;
}

/* What must be known of the filters before they are laid out. A cache holds the last three. */
typedef struct {
    size_t channels, taps;
    int16_t *origins; /* for each weight of a filter, the level that a byte of 0 stands for */
    float *scales;
    int32_t *left_out; /* by counting levels from those origins; the bias puts it back */
    int32_t *unbounded;
} survey;

static void survey_filter(void *context, size_t output, float scale, const int8_t *filter) {
    const survey *s = context;
    const size_t taps = s->taps, depth = s->channels * taps;
    int32_t sum = 0, unbounded = 0;
    for (size_t k = 0; k < depth; k++) sum += filter[k] * s->origins[k];
    for (size_t tap = 0; tap < taps; tap++)
        for (size_t k = tap; k + taps < depth; k += 2 * taps)
            unbounded |= abs(filter[k] + filter[k + taps]) > PAIR_BOUND;
    s->scales[output] = scale;
    s->left_out[output] = sum;
    *s->unbounded |= unbounded;
}

static survey survey_filters(loader *l, const conv_params *c, constant *weights) {
    const kernels *k = l->model->kernels;
    size_t padded = ROUND_UP((size_t)c->output_channels, k->lanes);
    packed p = packed_open(l, weights, "scales", (2 * padded + 1) * 4, WHOLE);
    int32_t *words = p.data;
    survey s = {c->input_channels, conv_taps(c), NULL, p.data, words + padded, words + 2 * padded};
    while (packed_next(l, &p)) {
        size_t depth = s.channels * s.taps;
        s.origins = weights_workspace(l, depth, sizeof *s.origins + 1); /* and then a filter */
        for (size_t i = 0; i < depth; i++)
            s.origins[i] = (int)c->rounding.lowest[i / s.taps] + k->byte_origin;
        memset(p.data, 0, p.size);
        weights_visit_rows(l, weights, (int8_t *)(s.origins + depth), depth, survey_filter, &s);
    }
    return s;
}

/* Without the one instruction, AVX2's products need spare registers, which only a tile of two
 * vectors leaves them. */
static size_t panel_width(const kernels *k, size_t columns) {
    size_t vectors = DIVIDE_UP(columns, k->lanes);
    return k->bytes_per_word == 2 && vectors > 3 ? 2 * k->lanes : gemm_panel_width(k, columns);
}

const void *create_conv_int8(loader *l, const node *n) {
    (void)n;
    const kernels *k = l->model->kernels;
    conv_params *c = loader_alloc(l, 1, sizeof *c);
    constant *weights = conv_read(l, c, &(size_t){0}); /* it has no attribute for groups */
    size_t outputs = c->output_channels, inputs = c->input_channels;
    size_t taps = conv_taps(c), depth = inputs * taps;
    if (depth > MAX_DEPTH) loader_corrupt(l, "a filter has over %d weights", MAX_DEPTH);
    read_levels(l, c);
    ask_for_words(l, c);
    /* AVX2's products of bytes save less than Winograd, which takes the same levels as floats. */
    if (k->bytes_per_word == 2 && winograd_suits(c)) {
        choose_words(l, c, 1);
        winograd_pack(l, c, weights);
        return c;
    }

    survey found = survey_filters(l, c, weights);
    bool bounded = !*found.unbounded;
    choose_words(l, c, bounded ? 4 : k->bytes_per_word);
    size_t per_word = c->rounding.per_word, words = words_in_pixel(&c->rounding);
    gemm_weights *w = &c->weights;
    *w = gemm_lay_out_panels(l, 1, taps * words, outputs, panel_width(k, outputs));
    w->scales = found.scales;
    w->bounded = bounded;
    gemm_read_bias(l, w, outputs);
    for (size_t o = 0; o < outputs; o++) w->bias[o] += (double)found.left_out[o] * found.scales[o];

    size_t *row = weights_workspace(l, outputs + depth, sizeof *row), *column = row + outputs;
    for (size_t o = 0; o < outputs; o++) row[o] = gemm_column_offset(w, 0, o) * 4;
    for (size_t i = 0; i < depth; i++) {
        size_t channel = i / taps, word = i % taps * words + channel / per_word;
        column[i] = word * w->row_step * 4 + channel % per_word * 4 / per_word;
    }
    scattering how = {row, column, depth, gemm_count(w) * 4};
    w->data = weights_scatter_bytes(l, weights, how, per_word == 2);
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
    if (c->given_words) return x;
    x = copy_to_rows(p, x);
    shape s = x.shape;
    s.dims[AXIS_C] = words_in_pixel(&c->rounding);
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
