/* One runtime's C interface. Each file declares for itself the little of it that it calls. */
#pragma once

#include "harness_worker.h"

#include <stdbool.h>

enum { MAX_TENSORS = 64 };

typedef struct {
    const char *name;
    /* Runs once, before anything else. Returns NULL, or the name of a function that is missing. */
    const char *(*bind)(void *library);
    size_t predictor_size;
    /* The predictor starts as zeros. `unload` follows a load that has failed, too. */
    bool (*load)(harness_call *, void *predictor, const char *path, const harness_options *);
    void (*run)(harness_call *, void *predictor, const harness_tensor *inputs, int count);
    void (*unload)(void *predictor);
} back_end;

extern const back_end onnxruntime, litert, tflite, ncnn, paddlelite;

/* A back end lists its functions as rows F(result, name, parameters...), and makes of the list a
 * pointer for each, and the body of its `bind`. */
#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
#define FIND(result, name, ...) *(void **)&name = dlsym(library, #name);
#define REQUIRE(result, name, ...)                                                                 \
    if (!(*(void **)&name = dlsym(library, #name))) return #name;

/* Fails the call, and is false. */
#define FAIL(call, ...) (harness_fail(call, __VA_ARGS__), false)

/* For a function that returns a status: true if that is 0, or else it fails the `call` in scope. */
#define CALL(function, ...) succeeded(call, #function, function(__VA_ARGS__))
bool succeeded(harness_call *call, const char *function, int status);

/* Whether the scenario has switched off "optimise" or "arena". */
bool is_off(const harness_call *call, const char *option);
