/* Integer convolution. Four bytes of depth share a 32-bit word, which then takes a float's place:
 * images, windows and panels are laid out just as for `gemm`.
 *
 * The including file may define BYTE_ORIGIN, and DOT_BYTES: sum + the four products in each lane,
 * of the bytes of an image and those of the weights, which are signed. Where the CPU multiplies
 * only 16 bits exactly, BYTES_PER_WORD is 2: both sides are then widened once, and not for each
 * product. It may also define two quicker ways to the same sum, with four bytes to a word:
 * BOUNDED_DOT_BYTES, for weights within PAIR_BOUND, and NATIVE_DOT_BYTES, a single instruction. */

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

#ifndef BOUNDED_DOT_BYTES
#define BOUNDED_DOT_BYTES DOT_BYTES
#define multiply_bounded gemm_int8
#endif

#ifndef NATIVE_DOT_BYTES
#define NATIVE_DOT_BYTES DOT_BYTES
#endif

typedef uint8_t byte_vec __attribute__((vector_size(LANES)));
typedef uint16_t wide_byte_vec __attribute__((vector_size(LANES * 2)));

/* `count` channels from `channel` on, of `pixels` pixels that share the loads of their levels.
 * With one to a word, a word is the level itself, as a float. */
INLINE void round_lanes(const rounding *r, size_t channel, size_t count, const float *x,
                        ptrdiff_t x_step, char *to, size_t to_step, const int pixels,
                        const size_t per_word) {
    const vec factors = load(r->factors + channel), lowest = load(r->lowest + channel);
    UNROLLED(p, pixels) {
        vec scaled = load_up_to(x + p * x_step + channel, count, 0) * factors;
        vec shifted = at_most(lowest + 255, at_least(lowest, scaled)) + ROUNDER;
        vec whole = shifted - ROUNDER;
        uvec counted = (uvec)(shifted - (lowest + BYTE_ORIGIN));
        byte_vec narrow = __builtin_convertvector(counted, byte_vec);
        wide_byte_vec wide = __builtin_convertvector(counted & 255, wide_byte_vec);
        const void *from = per_word == 4 ? &narrow : per_word == 2 ? &wide : (void *)&whole;
        memcpy(to + p * to_step + channel * 4 / per_word, from, count * 4 / per_word);
    }
}

/* The padding of a last word is left as it is: its weights are zero. */
INLINE void round_channels(const rounding *r, const float *x, ptrdiff_t x_step, char *to,
                           size_t to_step, const int pixels, const size_t per_word) {
    for (size_t next = 0; next < r->channels; next += LANES) {
        const size_t channel = next + LANES <= r->channels ? next : r->channels - LANES;
        round_lanes(r, channel, LANES, x, x_step, to, to_step, pixels, per_word);
    }
}

INLINE void round_pixels(const rounding *r, const float *x, ptrdiff_t x_step, size_t pixels,
                         char *to, const size_t per_word) {
    const rounding own = *r; /* which the stores could otherwise overwrite, for all C knows */
    const size_t to_step = (own.channels + per_word - 1) / per_word * 4;
    for (size_t done = 0, some; done < pixels; done += some) {
        const float *from = x + (ptrdiff_t)done * x_step;
        some = own.channels >= LANES && done + 4 <= pixels ? 4 : 1;
        if (some == 4)
            round_channels(&own, from, x_step, to + done * to_step, to_step, 4, per_word);
        else if (own.channels >= LANES)
            round_channels(&own, from, x_step, to + done * to_step, to_step, 1, per_word);
        else
            round_lanes(&own, 0, own.channels, from, 0, to + done * to_step, 0, 1, per_word);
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

INLINE void add_bytes(ivec *sums, const float *word, const vec *weights, int vectors,
                      product_kind kind) {
    int32_t bytes;
    memcpy(&bytes, word, sizeof bytes);
    ivec x = (ivec){0} + bytes;
    UNROLLED(v, vectors)
        sums[v] = kind == NATIVE_BYTES    ? NATIVE_DOT_BYTES(sums[v], x, (ivec)weights[v])
                  : kind == BOUNDED_BYTES ? BOUNDED_DOT_BYTES(sums[v], x, (ivec)weights[v])
                                          : DOT_BYTES(sums[v], x, (ivec)weights[v]);
}

INLINE void int8_tile(const gemm_block *g, size_t first_row, const int rows, const int vectors,
                      const product_kind kind) {
    ivec sums[ACCUMULATORS];
    UNROLLED(i, rows * vectors) sums[i] = (ivec){0};
    gemm_accumulate(g, first_row, NULL, sums, rows, vectors, kind);

    vec results[ACCUMULATORS];
    UNROLLED(i, rows * vectors) {
        int column = i % vectors * LANES;
        results[i] = multiply_add(__builtin_convertvector(sums[i], vec), load(g->scales + column),
                                  load(g->bias + column));
    }
    gemm_finish(g, first_row, results, rows, vectors);
}

INLINE void int8_panel(const gemm_block *g, const int vectors, const product_kind kind) {
    /* Without the one instruction, the products need registers of their own. */
    const int most = (ACCUMULATORS - (kind == NATIVE_BYTES ? 0 : ACCUMULATORS / 4)) / vectors;
    const int tall = most < 8 ? most : 8;
    prefetcher next = prefetcher_for(g, tall);
    size_t row = 0;
    for (; row + tall <= g->rows; row += tall) {
        prefetch_share(&next);
        int8_tile(g, row, tall, vectors, kind);
    }
    for (; row < g->rows; row++) int8_tile(g, row, 1, vectors, kind);
}

INLINE void int8_block(const gemm_block *g, const product_kind kind) {
    if (g->columns > 2 * LANES)
        int8_panel(g, 3, kind);
    else if (g->columns > LANES)
        int8_panel(g, 2, kind);
    else
        int8_panel(g, 1, kind);
}
