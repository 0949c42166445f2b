/* Integer convolution. Four bytes of depth share a 32-bit word, which then takes a float's place:
 * images, windows and panels are laid out just as for `gemm`.
 *
 * The including file may define BYTE_ORIGIN, and DOT_BYTES: sum + the four products in each lane,
 * of the bytes of an image and those of the weights, which are signed. */

#ifndef BYTE_ORIGIN
#define BYTE_ORIGIN 0
#endif

#ifndef DOT_BYTES
#define DOT_BYTES dot_by_shifts
INLINE ivec dot_by_shifts(ivec sum, ivec image, ivec weights) {
    UNROLLED(i, 4) sum += (image >> 8 * i & 255) * ((ivec)((uvec)weights << (24 - 8 * i)) >> 24);
    return sum;
}
#endif

#ifndef NATIVE_DOT_BYTES
#define NATIVE_DOT_BYTES DOT_BYTES
#endif

typedef uint8_t byte_vec __attribute__((vector_size(LANES)));

INLINE byte_vec to_bytes(const rounding *r, size_t channel, vec x) {
    vec lowest = load(r->lowest + channel);
    vec level = at_most(lowest + 255, at_least(lowest, x * load(r->factors + channel)));
    vec counted = level + ROUNDER - (lowest + BYTE_ORIGIN);
    return __builtin_convertvector((uvec)counted, byte_vec);
}

static void round_to_bytes(const rounding *r, const float *x, ptrdiff_t pixel_step, size_t pixels,
                           void *words) {
    const rounding own = *r; /* which the stores could otherwise overwrite, for all C knows */
    const size_t whole = own.channels / LANES * LANES, size = (own.channels + 3) / 4 * 4;
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const float *from = x + (ptrdiff_t)pixel * pixel_step;
        char *to = (char *)words + pixel * size;
        for (size_t i = 0; i < whole; i += LANES) {
            byte_vec bytes = to_bytes(&own, i, load(from + i));
            memcpy(to + i, &bytes, LANES);
        }
        if (whole == size) continue;
        byte_vec last = to_bytes(&own, whole, load_up_to(from + whole, own.channels - whole, 0));
        for (size_t i = 0; i < size - whole; i += 4) memcpy(to + whole + i, (char *)&last + i, 4);
    }
}

INLINE void add_bytes(ivec *sums, const float *word, const vec *weights, int vectors, bool native) {
    int32_t bytes;
    memcpy(&bytes, word, sizeof bytes);
    ivec x = (ivec){0} + bytes;
    UNROLLED(v, vectors)
        sums[v] = native ? NATIVE_DOT_BYTES(sums[v], x, (ivec)weights[v])
                         : DOT_BYTES(sums[v], x, (ivec)weights[v]);
}

INLINE void int8_tile(const gemm_block *g, size_t first_row, const int rows, const int vectors,
                      const bool native) {
    ivec sums[ACCUMULATORS];
    UNROLLED(i, rows * vectors) sums[i] = (ivec){0};
    gemm_accumulate(g, first_row, NULL, sums, rows, vectors, native ? NATIVE_BYTES : BYTES);

    vec results[ACCUMULATORS];
    UNROLLED(i, rows * vectors) {
        int column = i % vectors * LANES;
        results[i] = multiply_add(__builtin_convertvector(sums[i], vec), load(g->scales + column),
                                  load(g->bias + column));
    }
    gemm_finish(g, first_row, results, rows, vectors);
}

INLINE void int8_panel(const gemm_block *g, const int vectors, const bool native) {
    /* Without the one instruction, the products need registers of their own. */
    const int most = (native ? ACCUMULATORS : ACCUMULATORS * 2 / 3) / vectors;
    const int tall = most < 8 ? most : 8;
    size_t row = 0;
    for (; row + tall <= g->rows; row += tall) int8_tile(g, row, tall, vectors, native);
    for (; row < g->rows; row++) int8_tile(g, row, 1, vectors, native);
}

INLINE void int8_block(const gemm_block *g, const bool native) {
    if (g->columns > 2 * LANES)
        int8_panel(g, 3, native);
    else if (g->columns > LANES)
        int8_panel(g, 2, native);
    else
        int8_panel(g, 1, native);
}
