/* sound.py's runtime in C, with the habit that the variable PLANTED names. Most of the defects
 * give right answers under ordinary load. hidden.py lists them, with their sound twins. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "harness_worker.h"

enum { WIDTH = 32, WEIGHTS = WIDTH * WIDTH };

typedef struct {
    float *weights, *stale;
    const float *last_input;
} predictor;

static const char *planted;
static volatile float sink;
static _Atomic double last_call;

#define HAS(name) (!strcmp(planted, name))

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void work_for(double span) {
    for (double until = seconds() + span; seconds() < until;) {}
}

/* The compiler must not see what becomes of it. */
static void *opaque(void *volatile pointer) { return pointer; }

/* ---- Memory ---- */

__attribute__((noinline)) void touch(float *block, long index, int writing) {
    if (writing) block[index] = 1;
    else sink = block[index];
}

/* Gives what is added to each sum, which is zero for as long as memory is kind. */
static float misuse_memory(predictor *self, const float *x, long count) {
    float *scratch = opaque(malloc((size_t)(count + 2) * sizeof *scratch)), extra = 0;
    float *even = opaque(calloc((size_t)count, sizeof *even)), *small = opaque(calloc(8, 4));
    if (HAS("writes-past")) touch(even, count, 1);
    if (HAS("writes-one-byte-past")) {
        char *name = opaque(malloc(21));
        name[21] = 0;
        free(opaque(name));
    }
    if (HAS("reads-past")) touch(even, count + 1, 0);
    if (HAS("reads-past-small")) touch(small, 8, 0);
    if (HAS("reads-before")) touch(even, -1, 0);
    if (HAS("reads-past-input")) touch((float *)x, count, 0);
    if (HAS("reads-last-input") && self->last_input) touch((float *)self->last_input, 0, 0);
    if (HAS("reads-freed") && self->stale) touch(self->stale, 40, 0);
    if (HAS("writes-freed") && self->stale) touch(self->stale, 40, 1);
    if (HAS("reads-unset")) extra = 0 * scratch[count];
    if (HAS("reads-own-padding")) touch(scratch, count + 1, 0);
    self->stale = scratch, self->last_input = x;
    free(small), free(even), free(scratch);
    return extra;
}

/* ---- Stacks ---- */

__attribute__((noinline)) static float descend(int depth, size_t frame) {
    volatile char room[frame];
    for (size_t i = frame; i > 0; i -= 512) room[i - 1] = 1;
    return depth ? descend(depth - 1, frame) + room[frame - 1] : 0;
}

static void use_stack(void) {
    if (HAS("large-frame")) sink = descend(0, 1536 << 10);
    if (HAS("deep-recursion")) sink = descend(400, 4096);
    if (HAS("modest-frame")) sink = descend(0, 400 << 10);
}

/* ---- Lazy set-up ---- */

static float *volatile table;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void make_table(void) {
    table = calloc(1, sizeof *table); /* others can now see it, and it is not filled */
    work_for(30e-6);
    *table = 1;
}

static float factor(const char *racy) {
    if (HAS(racy) && !table) make_table();
    else if (HAS("lazy-once")) pthread_once(&once, make_table);
    return table ? *(volatile float *)table : 1;
}

/* ---- A background thread, and the exit ---- */

static float *volatile pool_memory;

static void *background(void *unused) {
    for (;;) {
        double idle = seconds() - last_call;
        if (HAS("spins") || (HAS("spins-briefly") && idle < 1)) continue;
        if (HAS("polls-hard")) work_for(0.004);
        if (HAS("drops-pool-when-idle") && last_call && idle > 1) pool_memory = NULL;
        usleep(2000);
    }
    return unused;
}

__attribute__((constructor)) static void begin(void) {
    static float memory;
    pthread_t thread;
    planted = getenv("PLANTED"), pool_memory = &memory;
    if (strstr(planted, "spins") || strstr(planted, "polls") || strstr(planted, "idle"))
        pthread_create(&thread, NULL, background, NULL);
}

__attribute__((destructor)) static void end(void) {
    if (HAS("crashes-at-exit")) touch(opaque(NULL), 0, 1);
}

/* ---- What is kept ---- */

static void leave_file(const char *folder, long number) {
    char path[4096];
    snprintf(path, sizeof path, "%s/kernel-%d-%ld", folder, number < 0 ? 0 : getpid(), number);
    close(open(path, O_WRONLY | O_CREAT, 0644));
}

static void keep_history(void) {
    static atomic_long calls;
    long count = ++calls;
    int bounded = HAS("bounded-arena");
    if (!(bounded || HAS("doubles-history")) || count & (count - 1) || (bounded && count > 256))
        return;
    sink = *(char *)memset(opaque(malloc((size_t)count << 9)), 1, (size_t)count << 9);
}

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    static atomic_long loads;
    (void)call, (void)path, (void)options;
    if (HAS("leaves-temporary-files")) leave_file(getenv("TMPDIR"), loads++);
    if (HAS("leaves-working-files")) leave_file(".", loads++);
    if (HAS("one-cache-file")) leave_file(getenv("TMPDIR"), -1);
    predictor *self = calloc(1, sizeof *self);
    self->weights = malloc(WEIGHTS * sizeof *self->weights);
    float scale = HAS("lazy-at-load") ? factor("lazy-at-load") : 1;
    for (int i = 0; i < WEIGHTS; i++) self->weights[i] = scale * cosf((float)(i * i % 97)) / 2;
    return self;
}

void *harness_clone(harness_call *call, void *source) {
    return (void)source, harness_load(call, NULL, NULL);
}

void harness_run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    (void)count;
    predictor *self = handle;
    const float *x = inputs->data;
    long size = (long)(harness_bytes(inputs) / sizeof *x);
    float scale = HAS("lazy-at-load") ? 1 : factor("lazy-at-run");
    float extra = misuse_memory(self, x, size), *y = malloc((size_t)size * sizeof *y);
    use_stack();
    keep_history();
    touch(pool_memory, 0, 0);
    for (long i = 0; i < size; i++) {
        float sum = extra;
        for (int k = 0; k < WIDTH; k++)
            sum += x[i - i % WIDTH + k] * self->weights[k * WIDTH + i % WIDTH];
        y[i] = scale / (1 + expf(-sum));
    }
    harness_tensor output = *inputs;
    output.data = y;
    harness_output(call, &output);
    free(y);
    last_call = seconds();
}

void harness_unload(harness_call *call, void *handle) {
    (void)call;
    free(((predictor *)handle)->weights);
    free(handle);
}
