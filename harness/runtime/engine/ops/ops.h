/* Operators. Their meaning is that of the converter's table, opt/operators.py.
 *
 * `create` runs once, at load: it checks attributes and packs weights. `lower` runs for each new
 * set of input shapes: it checks them and adds steps to the plan. Steps check nothing. */
#pragma once

#include "../model/planner.h"
#include "../model/weights.h"

#define ALL UINT32_MAX

typedef const void *op_create(loader *l, const node *n);
typedef view op_lower(planner *p, const void *params, const view *inputs);

typedef struct op {
    const char *name;
    uint32_t min_inputs, max_inputs;
    uint32_t float_inputs;  /* how many, from the first, must be float32 and not empty */
    const char *attributes; /* every name that it knows, space-separated */
    op_create *create;
    op_lower *lower;
    int variant; /* tells apart the rows that share their functions */
} op;

const op *op_find(const char *name);

op_create create_activation, create_binary, create_cast, create_conv, create_conv_int8,
    create_conv_transpose, create_axis, create_layer_norm, create_matmul, create_pool,
    create_reduce, create_resize, create_pad, create_slice, create_transpose;
op_lower lower_activation, lower_binary, lower_cast, lower_concat, lower_conv, lower_conv_transpose,
    lower_identity, lower_layer_norm, lower_matmul, lower_pool, lower_reduce, lower_reshape,
    lower_resize, lower_shape, lower_slice, lower_softmax, lower_transpose, lower_expand,
    lower_interleave, lower_pad;

/* The variant of Relu, which is a Clip that ignores its attributes. */
#define VARIANT_RELU (-1)
enum { VARIANT_MAX, VARIANT_AVERAGE };

/* activation.c */

/* The one that a convolution or a product carries. */
activation activation_fused(loader *l);
/* Both are dense, with the same layout. They may be the same. */
void activation_step(planner *p, activation f, view x, view y);

/* The shapes of results, for any place. Each rejects inputs that do not fit. */

shape binary_shape(planner *p, const view *inputs);
shape concat_shape(planner *p, const view *inputs, int axis);
shape interleave_shape(planner *p, const view *inputs);
shape reshape_shape(planner *p, const view *inputs);

/* layout.c */

void require_axis(planner *p, view x, int axis);

/* copy.c: each gives `x` itself where that already is what is asked for. */

view copy_to_row_major(planner *p, view x);
view copy_to_shape(planner *p, view x, shape s);
/* With adjacent elements along the last axis. */
view copy_to_rows(planner *p, view x);

/* A new tensor whose axes lie in memory in the order of those of `like`, of the same rank. */
view tensor_like(planner *p, shape s, view like);
void copy_into(planner *p, view to, view from);
void fill_with_zeros(planner *p, view to);
