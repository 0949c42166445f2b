/* What the operators on images share. They take NCHW views and work on NHWC ones. */
#pragma once

#include "ops.h"

enum { AXIS_N, AXIS_H, AXIS_W, AXIS_C };

/* The bound on strides, pads, dilations and pooling kernels. */
#define MAX_WINDOW 65535

typedef enum { PAD_AS_GIVEN = -1, PAD_SAME_UPPER, PAD_SAME_LOWER } pad_mode;

/* Each pair is (height, width). Pads are top, left, bottom, right. */
typedef struct {
    int kernel[2], strides[2], dilations[2], pads[4];
    pad_mode pad_mode;
    bool ceil_mode;
} window;

/* Everything but the kernel, which a convolution takes from its weights. */
window window_read(loader *l);
/* How many pixels it covers along `axis`: 0 is the height and 1 the width. */
int64_t window_span(const window *w, int axis);
/* Settles the pads for the NHWC image `x`, and returns the NHWC shape of the result. */
shape window_fit(planner *p, window *w, shape x, int64_t channels);

/* An NHWC view of `x`, in any layout. It must have `channels` channels, unless that is 0. */
view image_from_graph(planner *p, view x, int64_t channels);
view image_to_graph(view y);

/* pooling.c */

typedef struct {
    window window;
    bool average, count_padding;
} pool_params;

/* resize.c */

/* Along one axis, an output is (1 - weight) of the pixel `near` and `weight` of the pixel `far`. */
typedef struct {
    ptrdiff_t near, far;
    float weight;
} sample;

typedef struct {
    bool linear; /* or else only `near` counts */
    shape shape; /* of the result, NHWC */
    const sample *rows, *columns;
} resampling;

resampling resize_fit(planner *p, const void *params, const view *inputs);
