/* The inner loops, once for each instruction set.
 *
 * Each is written once, under generic/, over a vector type. An instruction set is one small
 * file that defines that type's few primitives and includes generic/table.h. Kernels touch exactly
 * the elements that they are given, and steps are counted in elements. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    /* A convolution or a product applies these itself, before it stores a result. */
    ACTIVATION_NONE,
    ACTIVATION_CLIP,
    ACTIVATION_HARD_SWISH,
    LAST_FUSED_ACTIVATION = ACTIVATION_HARD_SWISH,

    ACTIVATION_HARD_SIGMOID,
    ACTIVATION_LEAKY_RELU,
    ACTIVATION_SIGMOID,
    ACTIVATION_SWISH,
    ACTIVATION_TANH,
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
    ACTIVATION_SQRT,
    ACTIVATION_EXP,
    ACTIVATION_ERF,
    ACTIVATION_QUANTISE,
} activation_kind;

typedef struct {
    activation_kind kind;
    float alpha, beta;
    bool rescales; /* the result is then multiplied by `scale`, and `shift` is added */
    float scale, shift;
} activation;

typedef enum {
    BINARY_ADD,
    BINARY_SUB,
    BINARY_MUL,
    BINARY_DIV,
    BINARY_MAX,
    BINARY_MIN,
    BINARY_POW,
} binary_kind;

/* A panel of packed weights is at most this many vectors wide. */
#define PANEL_VECTORS 3

/* c = activation(a b + bias + residual), for one panel of b. A row of `a` is `tap_count` runs of
 * `depth` elements, which is how a convolution reads its window in place. `b` and `bias` are padded
 * to whole vectors. */
typedef struct {
    size_t rows, columns, depth, tap_count;
    const float *const *a;
    const ptrdiff_t *taps;
    const float *b, *bias;
    const float *scales;   /* for gemm_int8: of each column of a b, padded as `bias` is */
    const float *residual; /* NULL, or laid out as `c` is */
    float *c;
    size_t b_step, c_step;
    activation activation;
} gemm_block;

/* A pair is the weights in one half of a word. If they add up to no more than this in magnitude,
 * their two products with any bytes add up within 16 bits, where most CPUs work twice as fast. */
#define PAIR_BOUND 128

/* Channel c of a pixel becomes the whole number nearest to x * factors[c], from lowest[c] to
 * lowest[c] + 255. Both are padded to whole vectors. */
typedef struct {
    size_t channels;
    const float *factors, *lowest;
    size_t per_word; /* 4; where the kernels' bytes_per_word is 2, also 2, or 1 for floats */
} rounding;

static inline size_t words_in_pixel(const rounding *r) {
    return (r->channels + r->per_word - 1) / r->per_word;
}

/* One output row of a depthwise convolution, channels last. Only the kernel's rows that fall
 * inside the image are given; `x` and `weights` ([row][column][channel]) start at the first. */
typedef struct {
    const float *x, *weights, *bias;
    float *y;
    ptrdiff_t row_step, pixel_step;
    ptrdiff_t channels, width, output_width;
    ptrdiff_t kernel_rows, kernel_width, stride, dilation, pad;
    activation activation;
} depthwise_row;

/* Winograd's F(4x4, 3x3) makes a tile of 4x4 outputs from 6x6 terms. */
#define WINOGRAD_TILE 4
#define WINOGRAD_SPAN 6
#define WINOGRAD_TERMS (WINOGRAD_SPAN * WINOGRAD_SPAN)

/* Turns 36 terms, each of `channels` elements padded to whole vectors, into the first `rows` and
 * `columns` of a tile of the output. */
typedef struct {
    const float *terms, *bias;
    const float *residual; /* NULL, or laid out as `y` is */
    float *y;
    size_t term_step, row_step, rows, columns, channels;
    activation activation;
} winograd_tile;

/* A rectangle of pixels, reduced to one for each channel. */
typedef struct {
    const float *x;
    ptrdiff_t row_step, pixel_step;
    size_t rows, columns, channels;
} pool_window;

/* An operand of an element-wise kernel. Its column step is 1, or 0 where it is broadcast. */
typedef struct {
    const float *data;
    ptrdiff_t column_step, row_step;
} operand;

typedef struct {
    const char *name;
    bool (*available)(void);
    size_t lanes;
    /* zlib's CRC-32. */
    uint32_t (*crc32)(uint32_t crc, const void *bytes, size_t size);

    void (*gemm)(const gemm_block *block);
    /* Each element of `a` and of `b` is a word of 32 bits, whose bytes lie along the depth. */
    void (*gemm_int8)(const gemm_block *block);
    /* How many a word holds: 4, or 2 that are widened to 16 bits. */
    size_t bytes_per_word;
    /* The same, always with 4 to a word, for weights of which no pair passes PAIR_BOUND. */
    void (*gemm_int8_bounded)(const gemm_block *block);
    /* A byte is the level less the lowest, less byte_origin: 128 where bytes are signed, else 0.
     * Each pixel is padded to whole words. */
    int byte_origin;
    void (*round_to_words)(const rounding *r, const float *x, ptrdiff_t pixel_step, size_t pixels,
                           void *words);
    void (*depthwise)(const depthwise_row *row);
    /* From 6x6 pixels to 36 terms. `channels` is at least `lanes`. */
    void (*winograd_input)(const float *const *pixels, size_t channels, float *terms,
                           size_t term_step);
    void (*winograd_output)(const winograd_tile *tile);
    void (*pool_max)(const pool_window *window, float *y);
    void (*pool_sum)(const pool_window *window, float scale, float *y);
    void (*activate)(activation f, const float *x, float *y, size_t count);
    /* Any but BINARY_POW. The rows of `y` are adjacent. */
    void (*binary)(binary_kind kind, operand a, operand b, float *y, size_t rows, size_t columns);
    /* Bits are copied as they are. Rows are often too short for memcpy to pay. */
    void (*copy)(operand x, float *y, ptrdiff_t y_row_step, size_t rows, size_t columns);
    /* y = a[0], b[0], a[1], b[1]... for each row. The rows of `y` are adjacent. */
    void (*zip)(operand a, operand b, float *y, size_t rows, size_t columns);
    float (*sum)(const float *x, size_t count);
    void (*softmax)(const float *x, float *y, size_t count);
    void (*layer_norm)(const float *x, const float *scale, const float *bias, float epsilon,
                       float *y, size_t count);
} kernels;

/* The named set, or the best for NULL. Returns NULL if this CPU cannot run it. */
const kernels *kernels_select(const char *name);

uint32_t crc32_portable(uint32_t crc, const void *bytes, size_t size);
uint32_t crc32_clmul(uint32_t crc, const void *bytes, size_t size);
uint32_t crc32_arm64(uint32_t crc, const void *bytes, size_t size);
