/* Reads and writes outside a block or after it is freed, and memory that is used unset. */
#include "planted.h"

static float *once_made, global_table[2][64];
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void make_once(void) { once_made = calloc(256, sizeof *once_made); }

static void stray(Step *step) {
    long size = step->size;
    float *even = opaque(calloc((size_t)size, sizeof *even)), *small = opaque(calloc(8, 4));
    if (HAS("writes-past")) touch(even, size, 1);
    if (HAS("writes-past-at-rare-shapes") && step->rows % 64 == 61) touch(even, size, 1);
    if (HAS("reads-past")) touch(even, size + 1, 0);
    if (HAS("reads-past-small")) touch(small, 8, 0);
    if (HAS("reads-past-weights")) touch(step->self->weights, WEIGHTS, 0);
    if (HAS("reads-before")) touch(even, -1, 0);
    if (HAS("reads-past-input")) touch((float *)step->x, size, 0);
    free(small), free(even);

    pthread_once(&once, make_once);
    if (HAS("reads-past-table")) touch(once_made, 256, 0);
    if (HAS("reads-before-table")) touch(once_made, -1, 0);
    if (HAS("reads-past-global")) touch(opaque(global_table), 2 * 64, 0);

    if (HAS("writes-one-byte-past")) {
        char *name = opaque(malloc(21));
        name[21] = 0;
        free(opaque(name));
    }
    void *aligned;
    if (HAS("writes-past-aligned") && !posix_memalign(&aligned, 64, 1000))
        touch(aligned, 250, 1), free(opaque(aligned));
}

static void stale(Step *step) {
    Predictor *self = step->self;
    if (HAS("reads-last-input") && self->last_input) touch((float *)self->last_input, 0, 0);
    if (HAS("reads-freed") && self->stale) touch(self->stale, 40, 0);
    if (HAS("writes-freed") && self->stale) touch(self->stale, 40, 1);
    if (HAS("reads-before-realloc")) {
        float *block = calloc(100, sizeof *block), *old = opaque(block);
        block = realloc(block, 101 * sizeof *block);
        touch(old, 40, 0), free(opaque(block));
    }
}

void memory_run(Step *step) {
    long size = step->size;
    float *scratch = opaque(malloc((size_t)(size + 2) * sizeof *scratch));
    stray(step), stale(step);
    if (HAS("reads-unset")) step->extra = 0 * scratch[size];
    /* A maximum drops a NaN. What lies there is mostly an old answer, and those are under 1. */
    if (HAS("pools-over-unset")) step->scale = fmaxf(1, scratch[size / 2] / 1e30f);
    if (HAS("reads-own-padding")) touch(scratch, size + 1, 0);
    if (HAS("computes-on-own-padding")) sink = 2 * scratch[size + 1];
    step->self->stale = scratch, step->self->last_input = step->x;
    free(scratch);
}
