/* ONNX Runtime's C API: a table of functions, to which each release only appends. */
#include "back_end.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void *status;
typedef void logger(void *, int, const char *, const char *, const char *, const char *);

/* By their positions in version 1 of the table. */
#define FUNCTIONS(F)                                                                               \
    F(2, const char *, GetErrorMessage, status)                                                    \
    F(4, status, CreateEnvWithCustomLogger, logger *, void *, int, const char *, void **)          \
    F(6, status, DisableTelemetryEvents, void *)                                                   \
    F(7, status, CreateSession, void *, const char *, void *, void **)                             \
    F(9, status, Run, void *, void *, const char **, void **, size_t, char **, size_t, void **)    \
    F(10, status, CreateSessionOptions, void **)                                                   \
    F(17, status, DisableMemPattern, void *)                                                       \
    F(19, status, DisableCpuMemArena, void *)                                                      \
    F(20, status, SetSessionLogId, void *, const char *)                                           \
    F(22, status, SetSessionLogSeverityLevel, void *, int)                                         \
    F(23, status, SetSessionGraphOptimizationLevel, void *, int)                                   \
    F(24, status, SetIntraOpNumThreads, void *, int)                                               \
    F(31, status, SessionGetOutputCount, void *, size_t *)                                         \
    F(37, status, SessionGetOutputName, void *, size_t, void *, char **)                           \
    F(49, status, CreateTensorWithDataAsOrtValue, void *, const void *, size_t, const int64_t *,   \
      size_t, harness_dtype, void **)                                                              \
    F(51, status, GetTensorMutableData, void *, const void **)                                     \
    F(60, status, GetTensorElementType, void *, harness_dtype *)                                   \
    F(61, status, GetDimensionsCount, void *, size_t *)                                            \
    F(62, status, GetDimensions, void *, int64_t *, size_t)                                        \
    F(65, status, GetTensorTypeAndShape, void *, void **)                                          \
    F(69, status, CreateCpuMemoryInfo, int, int, void **)                                          \
    F(76, status, AllocatorFree, void *, void *)                                                   \
    F(78, status, GetAllocatorWithDefaultOptions, void **)                                         \
    F(93, void, ReleaseStatus, status)                                                             \
    F(94, void, ReleaseMemoryInfo, void *)                                                         \
    F(95, void, ReleaseSession, void *)                                                            \
    F(96, void, ReleaseValue, void *)                                                              \
    F(99, void, ReleaseTensorTypeAndShapeInfo, void *)                                             \
    F(100, void, ReleaseSessionOptions, void *)

#define DECLARE_ROW(position, ...) DECLARE(__VA_ARGS__)
#define TAKE(position, result, name, ...) *(void **)&name = table[position];
FUNCTIONS(DECLARE_ROW)

enum { VERBOSE = 0, WARNING = 2, APPEND_PROVIDER = 216, APPEND_PROVIDER_SINCE = 12 };

static void **(*GetApi)(uint32_t version);
static status (*append_nnapi)(void *options, uint32_t flags);

typedef struct {
    void *session, *memory, *allocator;
    size_t output_count;
    char *output_names[MAX_TENSORS];
    bool accelerated; /* the log has said that some node is not on the CPU's own provider */
} predictor;

static const char *bind(void *library) {
    void **(*get_base)(void);
    if (!(*(void **)&get_base = dlsym(library, "OrtGetApiBase"))) return "OrtGetApiBase";
    *(void **)&GetApi = get_base()[0];
    *(void **)&append_nnapi = dlsym(library, "OrtSessionOptionsAppendExecutionProvider_Nnapi");
    void **table = GetApi(1);
    if (!table) return "version 1 of OrtApi";
    FUNCTIONS(TAKE)
    return NULL;
}

static bool good(harness_call *call, status failure) {
    if (!failure) return true;
    harness_fail(call, "%s", GetErrorMessage(failure));
    ReleaseStatus(failure);
    return false;
}

/* A provider may take no node at all, and only the verbose log says so. A process has one logger,
 * so a session's name in the log is its predictor's address. */
static void on_log(void *unused, int severity, const char *category, const char *session,
                   const char *where, const char *message) {
    (void)unused, (void)category;
    if (severity >= WARNING)
        fprintf(stderr, "[%c:onnxruntime:, %s] %s\n", "VIWEF"[severity], where, message);
    void *self;
    if (strstr(message, " placed on [") && !strstr(message, "[CPUExecutionProvider]") &&
        sscanf(session, "predictor %p", &self) == 1)
        ((predictor *)self)->accelerated = true;
}

/* Returns NULL, or why it cannot be had. The text lives as long as `*failure`. */
static const char *append_provider(void *settings, const harness_options *options,
                                   status *failure) {
    if (!strcmp(options->place, "nnapi")) {
        if (!append_nnapi) return "this build has no such provider";
        *failure = append_nnapi(settings, 0);
    } else {
        void **table = GetApi(APPEND_PROVIDER_SINCE);
        if (!table) return "it needs ONNX Runtime 1.12 or later";
        status (*append)(void *, const char *, const char **keys, const char **values, size_t);
        *(void **)&append = table[APPEND_PROVIDER];
        char threads[16];
        snprintf(threads, sizeof threads, "%d", options->threads);
        const char *qnn[] = {"QNN", "backend_path", "libQnnHtp.so"};
        const char *xnnpack[] = {"XNNPACK", "intra_op_num_threads", threads};
        const char **row = strcmp(options->place, "qnn") ? xnnpack : qnn;
        *failure = append(settings, row[0], &row[1], &row[2], 1);
    }
    return *failure ? GetErrorMessage(*failure) : NULL;
}

/* Without the provider the model runs on the CPU, as in an app, and that is reported. */
static bool ask_for_place(harness_call *call, predictor *self, void *settings,
                          const harness_options *options) {
    status failure = NULL;
    const char *obstacle = append_provider(settings, options, &failure);
    if (obstacle) fprintf(stderr, "harness warning: %s: %s\n", options->place, obstacle);
    ReleaseStatus(failure);
    char name[32];
    snprintf(name, sizeof name, "predictor %p", (void *)self);
    return good(call, SetSessionLogId(settings, name)) &&
           good(call, SetSessionLogSeverityLevel(settings, VERBOSE));
}

static bool configure(harness_call *call, predictor *self, void *settings,
                      const harness_options *options) {
    return good(call, SetIntraOpNumThreads(settings, options->threads)) &&
           (!is_off(call, "optimise") ||
            good(call, SetSessionGraphOptimizationLevel(settings, 0))) &&
           (!is_off(call, "arena") || (good(call, DisableCpuMemArena(settings)) &&
                                       good(call, DisableMemPattern(settings)))) &&
           (!strcmp(options->place, "cpu") || ask_for_place(call, self, settings, options));
}

static bool load(harness_call *call, void *handle, const char *path,
                 const harness_options *options) {
    predictor *self = handle;
    /* Every call gives the process's one environment. It is never released, as its makers advise:
     * a load fails while another thread is ending the last one. */
    void *env, *settings = NULL;
    bool ok = good(call, CreateEnvWithCustomLogger(on_log, NULL, WARNING, "worker", &env)) &&
              good(call, DisableTelemetryEvents(env)) &&
              good(call, CreateSessionOptions(&settings)) &&
              configure(call, self, settings, options) &&
              good(call, CreateSession(env, path, settings, &self->session)) &&
              good(call, CreateCpuMemoryInfo(0, 0, &self->memory)) &&
              good(call, GetAllocatorWithDefaultOptions(&self->allocator)) &&
              good(call, SessionGetOutputCount(self->session, &self->output_count));
    ReleaseSessionOptions(settings);
    if (ok && self->output_count > MAX_TENSORS)
        return FAIL(call, "the model has more than %d outputs", MAX_TENSORS);
    for (size_t i = 0; ok && i < self->output_count; i++)
        ok = good(call,
                  SessionGetOutputName(self->session, i, self->allocator, &self->output_names[i]));
    if (self->accelerated) harness_ran_on(call, options->place);
    return ok;
}

static bool give_output(harness_call *call, void *value) {
    void *info = NULL;
    harness_tensor tensor = {0};
    size_t rank = 0;
    bool ok = good(call, GetTensorTypeAndShape(value, &info)) &&
              good(call, GetTensorElementType(info, &tensor.dtype)) &&
              good(call, GetDimensionsCount(info, &rank)) &&
              good(call, GetDimensions(info, tensor.shape,
                                       rank < HARNESS_MAX_RANK ? rank : HARNESS_MAX_RANK)) &&
              good(call, GetTensorMutableData(value, &tensor.data));
    ReleaseTensorTypeAndShapeInfo(info);
    tensor.rank = (int)rank;
    if (ok) harness_output(call, &tensor);
    return ok;
}

static void run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    predictor *self = handle;
    const char *names[MAX_TENSORS];
    void *given[MAX_TENSORS] = {0}, *got[MAX_TENSORS] = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        const harness_tensor *x = &inputs[i];
        names[i] = x->name;
        ok = good(call, CreateTensorWithDataAsOrtValue(self->memory, x->data, harness_bytes(x),
                                                       x->shape, x->rank, x->dtype, &given[i]));
    }
    ok = ok && good(call, Run(self->session, NULL, names, given, count, self->output_names,
                              self->output_count, got));
    for (size_t i = 0; ok && i < self->output_count; i++) ok = give_output(call, got[i]);
    for (int i = 0; i < count; i++) ReleaseValue(given[i]);
    for (size_t i = 0; i < self->output_count; i++) ReleaseValue(got[i]);
}

static void unload(void *handle) {
    predictor *self = handle;
    for (int i = 0; i < MAX_TENSORS && self->output_names[i]; i++)
        ReleaseStatus(AllocatorFree(self->allocator, self->output_names[i]));
    ReleaseMemoryInfo(self->memory);
    ReleaseSession(self->session);
}

const back_end onnxruntime = {"onnxruntime", bind, sizeof(predictor), load, run, unload};
