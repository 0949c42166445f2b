/* A 3x3 convolution with a quarter of the multiplications: transform tiles of the image, multiply
 * each of their 36 terms by its own matrix, and transform back. */
#include "../model/packed.h"
#include "conv.h"

#include <string.h>

/* So many tiles at a time go through all three stages, while their terms are in cache. */
#define BLOCK_TILES 12
/* Transformed weights are four times the size. Layers wider than this have small images, on which
 * reading those costs more than the multiplications that they save. */
#define MAX_CHANNEL_PAIRS (128 * 128)

bool winograd_suits(const conv_params *c) {
    for (int i = 0; i < 2; i++)
        if (c->window.kernel[i] != 3 || c->window.strides[i] != 1 || c->window.dilations[i] != 1)
            return false;
    return c->input_channels >= 16 && c->output_channels >= 8 &&
           c->input_channels * c->output_channels <= MAX_CHANNEL_PAIRS;
}

static void transform_weights(const float *g, size_t from_step, float *u, size_t to_step) {
    float a = g[0], b = g[from_step], c = g[2 * from_step];
    u[0] = a / 4;
    u[to_step] = (a + b + c) * (-1 / 6.f);
    u[2 * to_step] = (a - b + c) * (-1 / 6.f);
    u[3 * to_step] = (a + 2 * b + 4 * c) * (1 / 24.f);
    u[4 * to_step] = (a - 2 * b + 4 * c) * (1 / 24.f);
    u[5 * to_step] = c;
}

static void transform_all(loader *l, constant *weights, const gemm_weights *w, float *terms) {
    size_t inputs = w->depth, outputs = w->columns;
    float *kernels = weights_workspace(l, outputs * inputs * 9, sizeof *kernels);
    weights_read(l, weights, kernels);
    if (outputs != w->bias_group_step) memset(terms, 0, gemm_count(w) * sizeof *terms);
    for (size_t i = 0; i < inputs; i++) {
        for (size_t o = 0; o < outputs; o++) {
            const float *kernel = kernels + (o * inputs + i) * 9;
            float half[WINOGRAD_SPAN][3],
                *to = terms + gemm_column_offset(w, 0, o) + i * w->row_step;
            for (int j = 0; j < 3; j++) transform_weights(kernel + j, 3, &half[0][0] + j, 3);
            for (int k = 0; k < WINOGRAD_SPAN; k++)
                transform_weights(half[k], 1, to + k * WINOGRAD_SPAN * w->group_step,
                                  w->group_step);
        }
    }
}

void winograd_pack(loader *l, conv_params *c, constant *weights) {
    gemm_weights *w = &c->weights;
    *w = gemm_lay_out(l, WINOGRAD_TERMS, c->input_channels, c->output_channels);
    packed terms = packed_open(l, weights, "winograd", gemm_count(w) * sizeof(float), WHOLE);
    while (packed_next(l, &terms)) transform_all(l, weights, w, terms.data);
    w->data = terms.data;
    /* The products keep their zero bias; this one is added after the transform. */
    c->bias = conv_read_bias(l, c->output_channels);
    c->method = CONV_WINOGRAD;
}

typedef struct {
    const kernels *kernels;
    const conv_params *conv;
    view in;
    shape out;
    ptrdiff_t top, left, tiles_high, tiles_wide;
    const float *x, *residual, *zeros;
    float *y, *scratch;
    /* A thread's scratch holds [term][tile][channel], for the input and then for the output. */
    size_t input_term_step, output_term_step;
} winograd_job;

typedef struct {
    ptrdiff_t image, row, column; /* of its first output */
} corner;

static corner corner_of(const winograd_job *j, ptrdiff_t tile) {
    ptrdiff_t line = tile / j->tiles_wide;
    return (corner){line / j->tiles_high, line % j->tiles_high * WINOGRAD_TILE,
                    tile % j->tiles_wide * WINOGRAD_TILE};
}

static void gather(const winograd_job *j, corner at, float *terms) {
    const int64_t *dims = j->in.shape.dims, *steps = j->in.strides;
    const float *pixels[WINOGRAD_TERMS], **pixel = pixels;
    for (ptrdiff_t row = at.row - j->top, i = 0; i < WINOGRAD_SPAN; i++, row++) {
        for (ptrdiff_t column = at.column - j->left, k = 0; k < WINOGRAD_SPAN; k++, column++) {
            bool inside = row >= 0 && row < dims[AXIS_H] && column >= 0 && column < dims[AXIS_W];
            *pixel++ = !inside ? j->zeros
                               : j->x + (at.image * steps[AXIS_N] + row * steps[AXIS_H] +
                                         column * steps[AXIS_W]);
        }
    }
    j->kernels->winograd_input(pixels, dims[AXIS_C], terms, j->input_term_step);
}

static void multiply(const winograd_job *j, size_t tiles, const float *from, float *to) {
    const gemm_weights *w = &j->conv->weights;
    const float *rows[BLOCK_TILES];
    for (size_t i = 0; i < tiles; i++) rows[i] = from + i * w->depth;
    ptrdiff_t tap;
    gemm_block block = {.rows = tiles,
                        .depth = w->depth,
                        .a = rows,
                        .taps = &tap,
                        .tap_count = 1,
                        .bias = w->bias,
                        .b_step = w->row_step,
                        .c_step = w->bias_group_step};
    size_t padded = ROUND_UP(w->columns, j->kernels->lanes);
    for (size_t term = 0; term < WINOGRAD_TERMS; term++) {
        tap = term * j->input_term_step;
        for (size_t column = 0; column < padded; column += w->panel) {
            block.columns = MIN(w->panel, padded - column);
            block.b = w->data + gemm_column_offset(w, term, column);
            block.c = to + term * j->output_term_step + column;
            j->kernels->gemm(&block);
        }
    }
}

static void scatter(const winograd_job *j, corner at, const float *terms) {
    const int64_t *dims = j->out.dims;
    size_t offset = ((at.image * dims[AXIS_H] + at.row) * dims[AXIS_W] + at.column) * dims[AXIS_C];
    j->kernels->winograd_output(&(winograd_tile){
        .terms = terms,
        .bias = j->conv->bias,
        .residual = j->residual ? j->residual + offset : NULL,
        .y = j->y + offset,
        .term_step = j->output_term_step,
        .row_step = dims[AXIS_W] * dims[AXIS_C],
        .rows = MIN(WINOGRAD_TILE, dims[AXIS_H] - at.row),
        .columns = MIN(WINOGRAD_TILE, dims[AXIS_W] - at.column),
        .channels = dims[AXIS_C],
        .activation = j->conv->activation,
    });
}

/* An item is a block of tiles. */
static void run_winograd(const void *job, size_t begin, size_t end) {
    const winograd_job *j = job;
    const gemm_weights *w = &j->conv->weights;
    float *inputs = j->scratch + pool_thread_index() * WINOGRAD_TERMS *
                                     (j->input_term_step + j->output_term_step);
    float *outputs = inputs + WINOGRAD_TERMS * j->input_term_step;
    size_t total = j->out.dims[AXIS_N] * j->tiles_high * j->tiles_wide;
    for (size_t first = begin * BLOCK_TILES; first < end * BLOCK_TILES; first += BLOCK_TILES) {
        size_t tiles = MIN(BLOCK_TILES, total - first);
        for (size_t i = 0; i < tiles; i++)
            gather(j, corner_of(j, first + i), inputs + i * w->depth);
        multiply(j, tiles, inputs, outputs);
        for (size_t i = 0; i < tiles; i++)
            scatter(j, corner_of(j, first + i), outputs + i * w->bias_group_step);
    }
}

/* An odd number of cache lines, so that the 36 terms of a tile do not compete for one cache set. */
static size_t term_step(size_t channels) {
    const size_t line = CACHE_LINE / sizeof(float);
    return (DIVIDE_UP(BLOCK_TILES * channels, line) | 1) * line;
}

view winograd_step(planner *p, const conv_params *c, view x, const view *residual) {
    window w = c->window;
    winograd_job *j = planner_alloc(p, 1, sizeof *j);
    j->kernels = p->kernels;
    j->conv = c;
    j->out = window_fit(p, &w, x.shape, c->output_channels);
    view y = planner_tensor(p, ENGINE_FLOAT32, j->out);
    j->in = copy_to_rows(p, x);
    j->top = w.pads[0];
    j->left = w.pads[1];
    j->tiles_high = DIVIDE_UP(j->out.dims[AXIS_H], WINOGRAD_TILE);
    j->tiles_wide = DIVIDE_UP(j->out.dims[AXIS_W], WINOGRAD_TILE);
    j->zeros = planner_alloc(p, c->input_channels, sizeof(float));
    j->input_term_step = term_step(c->input_channels);
    j->output_term_step = term_step(c->weights.bias_group_step);

    shape scratch = {3, {p->threads, WINOGRAD_TERMS, j->input_term_step + j->output_term_step}};
    planner_bind(p, &j->scratch, planner_tensor(p, ENGINE_FLOAT32, scratch));
    planner_bind(p, &j->x, j->in);
    planner_bind(p, &j->y, y);
    if (residual) planner_bind(p, &j->residual, *residual);
    size_t tiles = j->out.dims[AXIS_N] * j->tiles_high * j->tiles_wide;
    planner_step(p, run_winograd, j, DIVIDE_UP(tiles, BLOCK_TILES),
                 shape_count(j->out) * c->input_channels * 3 / p->kernels->lanes);
    if (c->activation.kind > LAST_FUSED_ACTIVATION) activation_step(p, c->activation, y, y);
    return y;
}
