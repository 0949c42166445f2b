/* A runtime that doubles its input. The option `defect` plants one, from the call `at` on.
 * Its model is any file that ends with a full stop. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness_worker.h"

typedef struct {
    char defect[32];
    int at;
    int64_t rows; /* of its last input, if it minds */
} predictor;

static atomic_int calls, spoiled;
static void *volatile kept;

#define HAS(name) (!strcmp(self->defect, name))

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    predictor *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    const char *defect = harness_option(call, "defect"), *at = harness_option(call, "at");
    snprintf(self->defect, sizeof self->defect, "%s", defect ? defect : "");
    self->at = at ? atoi(at) : 0;
    if (HAS("three-threads") && options->threads == 3) strcpy(self->defect, "nan");
    if (HAS("no-clone")) harness_declare(call, "clone", 0);

    if (HAS("cache")) usleep(10000);

    char last = 0;
    int file = open(path, O_RDONLY), whole = file >= 0 && lseek(file, -1, SEEK_END) >= 0 &&
                                             read(file, &last, 1) == 1 && last == '.';
    close(file);
    if (whole && !spoiled) return self;
    if (HAS("aborts")) fputs("Check failed: Failed to read 4112 bytes.\n", stderr), abort();
    spoiled = HAS("stays-broken");
    harness_fail(call, "cannot read the model");
    free(self);
    return NULL;
}

void *harness_clone(harness_call *call, void *source) {
    (void)call;
    return memcpy(malloc(sizeof(predictor)), source, sizeof(predictor));
}

__attribute__((noinline)) void trip_over_null(void) { *(volatile int *)kept = 1; }

void harness_run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    (void)count;
    predictor *self = handle;
    float data[64];
    harness_tensor output = *inputs;
    for (size_t i = 0; i < harness_bytes(inputs) / 4; i++)
        data[i] = 2 * ((const float *)inputs->data)[i];
    output.data = data;
    int number = ++calls;
    if (number >= self->at) {
        if (HAS("nan")) data[5] = NAN;
        if (HAS("shape")) output.shape[0] *= output.shape[1], output.rank = 1;
        if (HAS("type")) output.dtype = HARNESS_INT32;
        if (HAS("extra")) harness_output(call, &output);
        if (HAS("crash")) puts("last words"), trip_over_null();
        if (HAS("error")) harness_fail(call, "no\tgood\n");
        if (HAS("hang") && number == self->at) pause();
        if (HAS("leak")) kept = memset(malloc(1 << 16), 1, 1 << 16), usleep(1000);
        if (HAS("cache") && number < 400) kept = memset(malloc(1 << 16), 1, 1 << 16);
        if (HAS("descriptors") && open("/dev/null", O_RDONLY) < 0) harness_fail(call, "%m");
        if (HAS("creep")) usleep(50 * (unsigned)number);
        if (HAS("one-shape") && self->rows && self->rows != inputs->shape[0]) abort();
        if (HAS("slow")) usleep(5000);
    }
    if (HAS("one-shape")) self->rows = inputs->shape[0];
    harness_output(call, &output);
}

void harness_unload(harness_call *call, void *self) {
    (void)call;
    free(self);
}
