/* Put a C or C++ runtime under test: implement the four functions under "Yours", and link them
 * with the shell (worker.c, which has main).
 *
 * Each lane calls from a thread of its own. Two calls use one predictor at once only if the build
 * declares shared-predictor. A C++ exception must not leave these functions. */
#ifndef HARNESS_WORKER_H
#define HARNESS_WORKER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HARNESS_MAX_RANK 8

/* The numbers are ONNX's. */
typedef enum {
    HARNESS_FLOAT32 = 1,
    HARNESS_UINT8 = 2,
    HARNESS_INT8 = 3,
    HARNESS_UINT16 = 4,
    HARNESS_INT16 = 5,
    HARNESS_INT32 = 6,
    HARNESS_INT64 = 7,
    HARNESS_BOOL = 9,
    HARNESS_FLOAT16 = 10,
    HARNESS_FLOAT64 = 11,
    HARNESS_UINT32 = 12,
    HARNESS_UINT64 = 13,
} harness_dtype;

/* A dense, row-major tensor. It never owns its data. */
typedef struct {
    const char *name; /* an input's name in the model; not read for an output */
    harness_dtype dtype;
    int rank;
    int64_t shape[HARNESS_MAX_RANK];
    const void *data;
} harness_tensor;

typedef struct {
    int threads;       /* for one inference */
    const char *place; /* "cpu", "opencl", "opencl-image", "opencl-half" or "opencl-buffer" */
} harness_options;

/* One request in progress. It, and all that comes with it, is valid until your function returns. */
typedef struct harness_call harness_call;

/* ---- Yours. A call has failed if it called harness_fail, or gave NULL for a predictor. ---- */

void *harness_load(harness_call *call, const char *path, const harness_options *options);

/* A predictor over the same weights. It is unloaded before its source. A runtime that has no
 * clones calls harness_fail here, and does not declare clone. */
void *harness_clone(harness_call *call, void *source);

/* The inputs come in the model's order. Give each output, in order, to harness_output. */
void harness_run(harness_call *call, void *predictor, const harness_tensor *inputs, int count);

void harness_unload(harness_call *call, void *predictor);

/* ---- The shell's, for you to call. ---- */

/* Copies one output at once. The time that this takes is not counted as the runtime's. */
void harness_output(harness_call *call, const harness_tensor *tensor);

/* Fails the call. Pass on the runtime's own words: the diagnosis reads them. */
void harness_fail(harness_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* In harness_run: the time to report for this call, where the runtime measures its own. */
void harness_took(harness_call *call, int64_t nanoseconds);

/* In harness_load: the place that the runtime really chose. If unsaid, it is taken to be "cpu". */
void harness_ran_on(harness_call *call, const char *place);

/* In harness_load, if the option "cache" names a file: whether it was "used", "built" since there
 * was none, or "rebuilt" since it was refused. */
void harness_cache_was(harness_call *call, const char *state);

/* In harness_load: corrects what the build declares, for what is only known on the device.
 * `capability` is "clone", "shared-predictor", "thread-count", "checksum" or "clean-errors". */
void harness_declare(harness_call *call, const char *capability, int has);

/* In harness_load: one of the scenario's `options`, or NULL. */
const char *harness_option(const harness_call *call, const char *name);

/* The size of a tensor's data. */
size_t harness_bytes(const harness_tensor *tensor);

#ifdef __cplusplus
}
#endif

#endif
