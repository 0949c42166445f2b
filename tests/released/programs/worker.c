/* A C worker that doubles its input. */
#include <stdlib.h>

#include "harness_worker.h"

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    if (!path || options->threads < 1 || harness_option(call, "refuse")) {
        harness_fail(call, "cannot load with %d threads", options->threads);
        return NULL;
    }
    harness_ran_on(call, options->place);
    harness_declare(call, "clone", 1);
    return malloc(1);
}

void *harness_clone(harness_call *call, void *source) {
    (void)call;
    return source ? malloc(1) : NULL;
}

void harness_run(harness_call *call, void *predictor, const harness_tensor *inputs, int count) {
    float doubled[64];
    size_t bytes = harness_bytes(inputs);
    if (!predictor || count != 1 || inputs->dtype != HARNESS_FLOAT32 || bytes > sizeof doubled) {
        harness_fail(call, "expected one small float32 input");
        return;
    }
    const float *x = inputs->data;
    for (size_t i = 0; i < bytes / sizeof *x; i++) doubled[i] = 2 * x[i];
    harness_tensor output = *inputs;
    output.data = doubled;
    harness_output(call, &output);
}

void harness_unload(harness_call *call, void *predictor) {
    (void)call;
    free(predictor);
}
