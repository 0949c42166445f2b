/* The worker for a runtime's own shared library. The host has read the library's symbols, and names
 * the file in HARNESS_LIBRARY and its back end in HARNESS_BACK_END. */
#include "back_end.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const back_end *const BACK_ENDS[] = {&onnxruntime, &litert, &tflite, &ncnn, &paddlelite};

static const back_end *runtime;
static char problem[1024];

/* It stays open until the process ends, as it does in an app. */
static void open_library(void) {
    const char *path = getenv("HARNESS_LIBRARY"), *name = getenv("HARNESS_BACK_END"), *missing;
    for (size_t i = 0; name && i < sizeof BACK_ENDS / sizeof *BACK_ENDS; i++)
        if (!strcmp(BACK_ENDS[i]->name, name)) runtime = BACK_ENDS[i];
    void *library;
    if (!path || !runtime)
        snprintf(problem, sizeof problem, "HARNESS_LIBRARY or HARNESS_BACK_END is not set");
    else if (!(library = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
        snprintf(problem, sizeof problem, "cannot open the library: %s", dlerror());
    else if ((missing = runtime->bind(library)))
        snprintf(problem, sizeof problem, "%s: undefined symbol: %s", path, missing);
}

bool succeeded(harness_call *call, const char *function, int status) {
    return !status || FAIL(call, "%s failed with status %d", function, status);
}

bool is_off(const harness_call *call, const char *option) {
    const char *value = harness_option(call, option);
    return value && !strcmp(value, "off");
}

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    void *predictor = *problem ? NULL : calloc(1, runtime->predictor_size);
    if (!predictor) {
        harness_fail(call, "%s", *problem ? problem : "out of memory");
        return NULL;
    }
    if (runtime->load(call, predictor, path, options)) return predictor;
    harness_unload(call, predictor);
    return NULL;
}

void *harness_clone(harness_call *call, void *source) {
    (void)source;
    harness_fail(call, "the C interface of %s has no clones", runtime->name);
    return NULL;
}

void harness_run(harness_call *call, void *predictor, const harness_tensor *inputs, int count) {
    runtime->run(call, predictor, inputs, count);
}

void harness_unload(harness_call *call, void *predictor) {
    (void)call;
    runtime->unload(predictor);
    free(predictor);
}
