#include "planted.h"

#include <time.h>

#include "harness_worker.h"

const char *planted;
_Thread_local volatile float sink;

double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void work_for(double span) {
    for (double until = seconds() + span; seconds() < until;) {}
}

__attribute__((noinline)) void touch(float *block, long index, int writing) {
    if (writing) block[index] = 1;
    else sink = block[index];
}

__attribute__((constructor)) static void begin(void) {
    planted = getenv("PLANTED");
    life_begin();
}

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    (void)call, (void)path, (void)options;
    float scale = races_load();
    stacks_load(), files_load();
    Predictor *self = calloc(1, sizeof *self);
    self->weights = malloc(WEIGHTS * sizeof *self->weights);
    for (int i = 0; i < WEIGHTS; i++) self->weights[i] = scale * cosf((float)(i * i % 97)) / 2;
    return self;
}

void *harness_clone(harness_call *call, void *source) {
    return (void)source, harness_load(call, NULL, NULL);
}

void harness_run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    (void)count;
    long size = (long)(harness_bytes(inputs) / sizeof(float));
    Step step = {handle, inputs->data, size, size / WIDTH, 1, 0};
    races_run(&step), memory_run(&step), stacks_run(&step), life_run(&step);
    files_run(), edges_run(&step), growth_run(&step);
    float *y = malloc((size_t)size * sizeof *y);
    for (long i = 0; i < size; i++) {
        float sum = step.extra;
        for (int k = 0; k < WIDTH; k++)
            sum += step.x[i - i % WIDTH + k] * step.self->weights[k * WIDTH + i % WIDTH];
        y[i] = step.scale / (1 + expf(-sum));
    }
    harness_tensor output = *inputs;
    output.data = y;
    harness_output(call, &output);
    free(y);
}

void harness_unload(harness_call *call, void *handle) {
    (void)call;
    races_unload(), life_unload();
    free(((Predictor *)handle)->weights);
    free(handle);
}
