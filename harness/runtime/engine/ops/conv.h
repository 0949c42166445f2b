#pragma once

#include "gemm.h"
#include "image.h"

/* The rows of `weights` run over the kernel's rows, then its columns, then a group's channels. */
typedef struct {
    enum { CONV_PRODUCT, CONV_DEPTHWISE, CONV_WINOGRAD } method;
    window window;
    int64_t input_channels, output_channels;
    gemm_weights weights;
    const float *depthwise_weights; /* instead of `weights` */
    const float *bias;              /* unless the product adds it */
    activation activation;
    rounding rounding; /* this and the next two are for ConvInt8 */
    const void *zero_pixel;
    bool given_words;         /* its input comes rounded, from a depthwise layer with the next */
    const rounding *hands_on; /* NULL, or how its one reader wants its result */
} conv_params;

/* How many pixels a window has. */
static inline size_t conv_taps(const conv_params *c) {
    return (size_t)c->window.kernel[0] * c->window.kernel[1];
}

/* Reads what all convolutions have in common, with the channels as Conv counts them. Sets *groups
 * and returns the weights. */
constant *conv_read(loader *l, conv_params *c, size_t *groups);
/* The node's bias or else zeros, padded with zeros to whole vectors. */
const float *conv_read_bias(loader *l, size_t channels);
/* The node's input, a value for each channel, padded likewise. */
const float *conv_per_channel(loader *l, uint32_t input, size_t channels);
/* From NHWC to NHWC. `residual` may be NULL. */
view conv_dense(planner *p, const conv_params *c, window w, view x, const view *residual);

/* An NHWC image of shape `s` within a border of `pixel`. The caller fills *inside. */
view conv_frame(planner *p, shape s, const int *pads, view pixel, view *inside);
/* The image as words of bytes, within its border. */
view conv_round_input(planner *p, const conv_params *c, view x, const int *pads);

void depthwise_pack(loader *l, conv_params *c, constant *weights);
view depthwise_step(planner *p, const conv_params *c, view x, activation f);

bool winograd_suits(const conv_params *c);
void winograd_pack(loader *l, conv_params *c, constant *weights);
view winograd_step(planner *p, const conv_params *c, view x, const view *residual);
