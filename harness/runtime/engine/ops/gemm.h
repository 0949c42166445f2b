/* The matrix product behind MatMul and every convolution but the depthwise one. */
#pragma once

#include "ops.h"

/* The right-hand side: `groups` matrices of depth x columns, each cut into panels of `panel`
 * columns, and a bias for each. */
typedef struct {
    size_t groups, depth, columns, panel;
    size_t row_step, panel_step, group_step, bias_group_step;
    const float *data;
    float *bias;
    const float *scales; /* NULL, or one for each column where `data` holds words of int8 */
    bool bounded;        /* no pair of those passes PAIR_BOUND */
} gemm_weights;

/* A zero bias, and a layout in which the kernel reads each panel straight through. No data yet. */
gemm_weights gemm_lay_out(loader *l, size_t groups, size_t depth, size_t columns);
gemm_weights gemm_lay_out_panels(loader *l, size_t groups, size_t depth, size_t columns,
                                 size_t panel);
/* How many elements `data` has, with the padding. */
uint64_t gemm_count(const gemm_weights *w);
/* Row k of that column is at data[offset + k * row_step]. */
size_t gemm_column_offset(const gemm_weights *w, size_t group, size_t column);
/* Fills the bias from the node's third input, if it has one: `count` values, repeated as needed. */
void gemm_read_bias(loader *l, gemm_weights *w, size_t count);
size_t gemm_panel_width(const kernels *k, size_t columns);

typedef struct {
    gemm_weights weights;
    const view *b, *bias; /* where those of `weights` are, if an earlier step computes them */
    /* [groups, *, *, *]: where each row starts. A row is `tap_count` runs at the offsets `taps`. */
    view a;
    const ptrdiff_t *taps;
    size_t tap_count;
    view c;               /* [groups, rows, columns] */
    const view *residual; /* NULL, or laid out as `c` is */
    activation activation;
} gemm;

/* `c` must cover the whole of its buffer. Without taps, a row is one run. */
void gemm_step(planner *p, const gemm *g);
