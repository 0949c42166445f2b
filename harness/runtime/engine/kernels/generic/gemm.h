INLINE void gemm_finish(const gemm_block *g, size_t first_row, vec *sums, const int rows,
                        const int vectors) {
    const size_t c_step = g->c_step, last = g->columns - (vectors - 1) * LANES;
    if (g->residual) {
        const float *residual = g->residual + first_row * c_step;
        UNROLLED(r, rows) {
            UNROLLED(v, vectors)
                sums[r * vectors + v] += load_up_to(residual + r * c_step + v * LANES,
                                                    v == vectors - 1 ? last : LANES, 0);
        }
    }
    activate_fused(&g->activation, sums, rows * vectors);
    float *c = g->c + first_row * c_step;
    UNROLLED(r, rows) {
        UNROLLED(v, vectors)
            store_up_to(c + r * c_step + v * LANES, sums[r * vectors + v],
                        v == vectors - 1 ? last : LANES);
    }
}

INLINE void add_floats(vec *sums, const float *element, const vec *weights, const int vectors) {
    vec x = splat(*element);
    UNROLLED(v, vectors) sums[v] = settled(multiply_add(x, weights[v], sums[v]));
}

/* What is multiplied: floats, or words of bytes in one of the three ways of int8.h. */
typedef enum { FLOATS, BYTES, BOUNDED_BYTES, NATIVE_BYTES } product_kind;

INLINE void add_bytes(ivec *sums, const float *word, const vec *weights, int vectors,
                      product_kind kind);

/* A tile of sums stays in registers for the whole depth. Each step loads one row of the panel and
 * broadcasts one element from each row of `a`, which therefore needs no packing. */
INLINE void gemm_accumulate(const gemm_block *g, size_t first_row, vec *floats, ivec *integers,
                            const int rows, const int vectors, const product_kind kind) {
    const float *b = g->b;
    const size_t depth = g->depth, b_step = g->b_step;
    for (size_t tap = 0; tap < g->tap_count; tap++) {
        const float *a[ACCUMULATORS];
        UNROLLED(r, rows) a[r] = g->a[first_row + r] + g->taps[tap];
        for (size_t k = 0; k < depth; k++, b += b_step) {
            vec weights[PANEL_VECTORS];
            UNROLLED(v, vectors) weights[v] = load(b + v * LANES);
            UNROLLED(r, rows) {
                if (kind == FLOATS)
                    add_floats(floats + r * vectors, a[r] + k, weights, vectors);
                else
                    add_bytes(integers + r * vectors, a[r] + k, weights, vectors, kind);
            }
        }
    }
}

INLINE void gemm_tile(const gemm_block *g, size_t first_row, const int rows, const int vectors) {
    vec sums[ACCUMULATORS];
    UNROLLED(i, rows * vectors) sums[i] = load(g->bias + i % vectors * LANES);
    gemm_accumulate(g, first_row, sums, NULL, rows, vectors, FLOATS);
    gemm_finish(g, first_row, sums, rows, vectors);
}

/* Each tile fetches its share of the next panel, which with few rows comes from far away. */
typedef struct {
    uintptr_t at, share;
} prefetcher;

INLINE prefetcher prefetcher_for(const gemm_block *g, int tall) {
    const size_t panel_bytes = g->tap_count * g->depth * g->b_step * sizeof(float);
    return (prefetcher){(uintptr_t)g->b + panel_bytes, panel_bytes / (g->rows / tall + 1)};
}

INLINE void prefetch_share(prefetcher *next) {
    for (uintptr_t end = next->at + next->share; next->at < end; next->at += 64)
        __builtin_prefetch((void *)next->at, 0, 2);
}

INLINE void gemm_panel(const gemm_block *g, const int vectors) {
    /* More rows than eight would need more pointers than there are registers. */
    const int tall = ACCUMULATORS / vectors < 8 ? ACCUMULATORS / vectors : 8;
    prefetcher next = prefetcher_for(g, tall);
    size_t row = 0;
    for (; row + tall <= g->rows; row += tall) {
        prefetch_share(&next);
        gemm_tile(g, row, tall, vectors);
    }
    for (; !COMPACT && row + tall / 2 <= g->rows; row += tall / 2)
        gemm_tile(g, row, tall / 2, vectors);
    for (; row < g->rows; row++) gemm_tile(g, row, 1, vectors);
}

static void gemm(const gemm_block *g) {
    if (g->columns > 2 * LANES)
        gemm_panel(g, 3);
    else if (g->columns > LANES)
        gemm_panel(g, 2);
    else
        gemm_panel(g, 1);
}
