/* Integer convolution. Four bytes of depth share a 32-bit word, which then takes a float's place:
 * images, windows and panels are laid out just as for `gemm`.
 *
 * The including file may define BYTE_ORIGIN, and DOT_BYTES: sum + the four products in each lane,
 * of the bytes of an image and those of the weights, which are signed. Where the CPU multiplies
 * only 16 bits exactly, BYTES_PER_WORD is 2: both sides are then widened once, and not for each
 * product. */

#ifndef BYTES_PER_WORD
#define BYTES_PER_WORD 4
#endif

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
typedef uint16_t wide_byte_vec __attribute__((vector_size(LANES * 2)));

/* Writes `size` bytes, which are whole words. A word of one is the level itself, as a float. */
INLINE void round_lanes(const rounding *r, size_t channel, vec x, char *to, size_t size,
                        const size_t per_word) {
    vec lowest = load(r->lowest + channel);
    vec level = at_most(lowest + 255, at_least(lowest, x * load(r->factors + channel)));
    uvec counted = (uvec)(level + ROUNDER - (lowest + BYTE_ORIGIN));
    byte_vec narrow = __builtin_convertvector(counted, byte_vec);
    wide_byte_vec wide = __builtin_convertvector(counted & 255, wide_byte_vec);
    vec whole = level + ROUNDER - ROUNDER;
    const char *from = per_word == 4   ? (const char *)&narrow
                       : per_word == 2 ? (const char *)&wide
                                       : (const char *)&whole;
    if (size == LANES * 4 / per_word)
        memcpy(to, from, LANES * 4 / per_word);
    else
        for (size_t i = 0; i < size; i += 4) memcpy(to + i, from + i, 4);
}

INLINE void round_pixels(const rounding *r, const float *x, ptrdiff_t pixel_step, size_t pixels,
                         void *words, const size_t per_word) {
    const rounding own = *r; /* which the stores could otherwise overwrite, for all C knows */
    const size_t whole = own.channels / LANES * LANES, each = 4 / per_word;
    const size_t size = (own.channels + per_word - 1) / per_word * 4;
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const float *from = x + (ptrdiff_t)pixel * pixel_step;
        char *to = (char *)words + pixel * size;
        for (size_t i = 0; i < whole; i += LANES)
            round_lanes(&own, i, load(from + i), to + i * each, LANES * each, per_word);
        if (whole < own.channels)
            round_lanes(&own, whole, load_up_to(from + whole, own.channels - whole, 0),
                        to + whole * each, size - whole * each, per_word);
    }
}

static void round_to_words(const rounding *r, const float *x, ptrdiff_t pixel_step, size_t pixels,
                           void *words) {
    if (BYTES_PER_WORD == 4 || r->per_word == 4)
        round_pixels(r, x, pixel_step, pixels, words, 4);
    else if (r->per_word == 2)
        round_pixels(r, x, pixel_step, pixels, words, 2);
    else
        round_pixels(r, x, pixel_step, pixels, words, 1);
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
    /* Without the one instruction, the products need registers of their own. Pairs need one, which
     * is free unless the weights take three. */
    const int spare = native ? 0 : BYTES_PER_WORD == 2 ? vectors / 3 : ACCUMULATORS / 3;
    const int most = (ACCUMULATORS - spare) / vectors;
    const int tall = most < 8 ? most : 8;
    prefetcher next = prefetcher_for(g, tall);
    size_t row = 0;
    for (; row + tall <= g->rows; row += tall) {
        prefetch_share(&next);
        int8_tile(g, row, tall, vectors, native);
    }
    if (BYTES_PER_WORD == 2 && tall > 3 && row + tall / 2 <= g->rows) {
        int8_tile(g, row, tall / 2, vectors, native);
        row += tall / 2;
    }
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
