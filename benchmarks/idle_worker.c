/* A runtime that does nothing: its output is its input. */
#include "harness_worker.h"

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    (void)path, (void)options;
    return call;
}

void *harness_clone(harness_call *call, void *source) { return (void)call, source; }

void harness_run(harness_call *call, void *predictor, const harness_tensor *inputs, int count) {
    (void)predictor, (void)count;
    harness_output(call, inputs);
}

void harness_unload(harness_call *call, void *predictor) { (void)call, (void)predictor; }
