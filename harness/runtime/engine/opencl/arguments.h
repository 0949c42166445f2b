/* What the host tells a kernel. Both compilers read the one definition. */
#pragma once

#include <stdint.h>

/* A tensor on the device is a run of texels. A texel is a slice of four channels, a pixel is its
 * slices, and pixels lie in NHW order. Channels past the last are zero. An image holds the run in
 * rows of this width, which every device allows, so no one axis can exceed an image's limits. */
#define IMAGE_WIDTH 2048
/* Keeps every index within an int, and every coordinate exact as a float. */
#define MAX_TEXELS (1 << 24)
/* How many terms one launch may add up for an item. Mesa's llvmpipe silently breaks out of an
 * item's loops once they have made 65535 turns between them. */
#define MAX_TERMS 8192

typedef struct {
    int n, c, h, w;
} int4;

typedef struct {
    int h, w;
} int2;

#define SHARED(...) __VA_ARGS__ static const char ARGUMENTS_TEXT[] = #__VA_ARGS__ "\n";

// clang-format off
SHARED(
    enum { CONVOLVE_DENSE, CONVOLVE_DEPTHWISE, CONVOLVE_TRANSPOSED };
    enum { POOL_MAX, POOL_MEAN, POOL_MEAN_WITH_PADDING };
    enum { RESIZE_NEAREST, RESIZE_LINEAR };
    enum { SOFTMAX_SUM, SOFTMAX_DIVIDE };
    enum { GATHER_COPY, GATHER_RESHAPE, GATHER_JOIN, GATHER_INTERLEAVE };

    /* The widest come first, so that neither compiler pads it. */
    typedef struct {
        int4 a, b, y;                     /* the sizes of the two sources and of the result */
        int4 a_strides, b_strides, start; /* for gather; `start` is where b begins in a join */
        int2 taps, strides, dilations, pads_before, pads_after;
        int2 from, to; /* which turns of its outer and inner loop this launch takes */
        int a_offset, b_offset;
        int items, kind, has_b, activation;
        float alpha, beta, scale, shift;
    } arguments;
)
// clang-format on

_Static_assert(sizeof(arguments) % sizeof(int4) == 0, "the device would pad it");
