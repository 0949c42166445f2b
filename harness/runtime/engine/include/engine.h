/* The in-tree inference engine: load a .nb file, set inputs, run, read outputs.
 *
 * No function aborts or prints. One that can fail returns a status and, if `error` is not NULL,
 * writes there a message that names the cause. A predictor stays usable after a failed call.
 *
 * One predictor serves one thread at a time, though not always the same one. For concurrency,
 * give each thread a clone. */
#ifndef ENGINE_H
#define ENGINE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Goes up when this header gains something, for code that builds against several versions. */
#define ENGINE_API_LEVEL 4

#define ENGINE_MAX_RANK 8

typedef enum {
    ENGINE_OK = 0,
    ENGINE_INVALID_ARGUMENT = 1, /* the caller broke a rule of this header */
    ENGINE_MODEL_MISSING = 2,
    ENGINE_MODEL_UNREADABLE = 3, /* permissions, descriptors, I/O */
    ENGINE_MODEL_TRUNCATED = 4,
    ENGINE_MODEL_CORRUPT = 5,
    ENGINE_UNSUPPORTED = 6, /* a sound file that needs more than this runtime has */
    ENGINE_INPUT_MISMATCH = 7,
    ENGINE_OUT_OF_MEMORY = 8,
    ENGINE_OUT_OF_THREADS = 9,
    ENGINE_CACHE_MISMATCH = 10, /* only with `cache_required` */
    ENGINE_DEVICE_FAILED = 11,  /* the OpenCL driver reported an error */
} engine_status;

typedef struct {
    char message[512];
} engine_error;

/* The numbers are ONNX's. */
typedef enum { ENGINE_FLOAT32 = 1, ENGINE_INT32 = 6, ENGINE_INT64 = 7 } engine_dtype;

/* A dense, row-major tensor. It never owns its data. */
typedef struct {
    engine_dtype dtype;
    int rank;
    int64_t shape[ENGINE_MAX_RANK];
    const void *data;
} engine_tensor;

/* Which of the cores that the process may use an inference runs on. The calling thread is bound
 * only while it is inside engine_run. Where all cores are alike, all are both big and little. */
typedef enum {
    ENGINE_POWER_NO_BIND = 0, /* the system chooses */
    ENGINE_POWER_HIGH = 1,    /* all but the little cores, and no more threads than those */
    ENGINE_POWER_LOW = 2,     /* the little cores, and no more threads than those */
    ENGINE_POWER_FULL = 3,    /* the fastest cores, as many as there are threads */
} engine_power_mode;

/* Start from ENGINE_OPTIONS_INIT. Zero is every field's default, and fields are only ever
 * appended, so `size` lets a caller and an engine of different versions work together. */
typedef struct {
    size_t size;
    int threads;     /* threads that share one inference, the caller's included; default 1 */
    const char *isa; /* such as "portable", "avx2" or "neon"; default the best that the CPU has */
    /* How often to try again, 20 ms apart, if the file is missing, cut short or corrupt: for a
     * file that something may be rewriting in place. At most 100; default none. */
    int load_retries;
    engine_power_mode power_mode;
    int profile; /* nonzero: time each operator, for engine_get_timing */
    /* A file that keeps packed weights and compiled kernels for the next load; default none. One
     * that is stale, foreign or damaged is refused in a notice, and replaced. It stays mapped
     * while it is in use, so replace it only by renaming. */
    const char *cache;
    const char *soc;    /* the chip that a cache is for; default the one that is detected */
    int cache_required; /* nonzero: fail the load rather than write the cache */
} engine_options;

#define ENGINE_OPTIONS_INIT {.size = sizeof(engine_options)}

typedef struct engine_predictor engine_predictor;

const char *engine_version(void);

/* On success the caller owns *predictor; on failure it is NULL. `options` may be NULL. Neither
 * the file nor the buffer is needed once the call has returned. */
engine_status engine_load_file(const char *path, const engine_options *options,
                               engine_predictor **predictor, engine_error *error);
engine_status engine_load_buffer(const void *bytes, size_t size, const engine_options *options,
                                 engine_predictor **predictor, engine_error *error);

/* A predictor with the same options and shared weights, but its own inputs, outputs and threads.
 * It may be made while `source` runs, and may outlive it. */
engine_status engine_clone(const engine_predictor *source, engine_predictor **clone,
                           engine_error *error);

/* Accepts NULL. */
void engine_free(engine_predictor *predictor);

/* Names live as long as the predictor. An index out of range gives NULL. */
int engine_input_count(const engine_predictor *predictor);
int engine_output_count(const engine_predictor *predictor);
const char *engine_input_name(const engine_predictor *predictor, int index);
const char *engine_output_name(const engine_predictor *predictor, int index);

/* The instruction set whose kernels this predictor uses. */
const char *engine_isa(const engine_predictor *predictor);

/* Where the operators that the file puts on an accelerator really run, after any fall back:
 * "opencl-image", "opencl-half", "opencl-buffer" or "cpu". Of several, the first in this order. */
const char *engine_place(const engine_predictor *predictor);

/* "none", "used", "built" (there was none) or "rebuilt" (one was refused). A cache with OpenCL
 * kernels is written by the first run. */
const char *engine_cache_state(const engine_predictor *predictor);

/* What a user should know, though nothing failed: lines that each end in a newline, or "". The load
 * writes them and the first run may append more. The text lives as long as the predictor. */
const char *engine_notices(const engine_predictor *predictor);

/* Copies the tensor, which then stays set until it is replaced. */
engine_status engine_set_input(engine_predictor *predictor, int index, const engine_tensor *tensor,
                               engine_error *error);

/* Allocates nothing unless an input's shape has changed since the last run. */
engine_status engine_run(engine_predictor *predictor, engine_error *error);

/* The data belongs to the predictor, and is valid until its next engine_set_input or engine_run. */
engine_status engine_get_output(const engine_predictor *predictor, int index, engine_tensor *tensor,
                                engine_error *error);

typedef struct {
    const char *op, *name; /* they live as long as the predictor */
    uint64_t runs, nanoseconds;
} engine_timing;

/* The time that a predictor loaded with `profile` has spent in operator `index`, in all its runs.
 * Returns 0 if there is no such operator or no profile. */
int engine_get_timing(const engine_predictor *predictor, int index, engine_timing *timing);

#ifdef __cplusplus
}
#endif

#endif
