/* ONNX Runtime's C API as a worker: an example to copy for your own runtime. */
#include <onnxruntime_c_api.h>
#include <stdlib.h>
#include <string.h>

#include "harness_worker.h"

enum { MAX_TENSORS = 64 };

typedef struct {
    OrtSession *session;
    OrtMemoryInfo *memory;
    OrtAllocator *allocator;
    size_t output_count;
    char *output_names[MAX_TENSORS];
} predictor;

static const OrtApi *api(void) { return OrtGetApiBase()->GetApi(ORT_API_VERSION); }

/* True if the status is good; otherwise the call fails in the runtime's own words. */
static int good(harness_call *call, OrtStatus *status) {
    if (!status) return 1;
    harness_fail(call, "%s", api()->GetErrorMessage(status));
    api()->ReleaseStatus(status);
    return 0;
}

/* For the options that build.yaml names as `unoptimised` and `without_arena`. */
static int is_off(const harness_call *call, const char *option) {
    const char *value = harness_option(call, option);
    return value && !strcmp(value, "off");
}

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    const OrtApi *ort = api();
    predictor *self = ort ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        harness_fail(call, ort ? "out of memory" : "the library is older than its headers");
        return NULL;
    }
    OrtEnv *env; /* the process's only one; releasing it would fail other threads' loads */
    OrtSessionOptions *settings = NULL;
    int ok = good(call, ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "worker", &env)) &&
             good(call, ort->CreateSessionOptions(&settings)) &&
             good(call, ort->SetIntraOpNumThreads(settings, options->threads)) &&
             (!is_off(call, "optimise") ||
              good(call, ort->SetSessionGraphOptimizationLevel(settings, ORT_DISABLE_ALL))) &&
             (!is_off(call, "arena") || (good(call, ort->DisableCpuMemArena(settings)) &&
                                         good(call, ort->DisableMemPattern(settings)))) &&
             good(call, ort->CreateSession(env, path, settings, &self->session)) &&
             good(call, ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault,
                                                 &self->memory)) &&
             good(call, ort->GetAllocatorWithDefaultOptions(&self->allocator)) &&
             good(call, ort->SessionGetOutputCount(self->session, &self->output_count));
    ort->ReleaseSessionOptions(settings);
    if (ok && self->output_count > MAX_TENSORS) {
        harness_fail(call, "the model has more than %d outputs", MAX_TENSORS);
        ok = 0;
    }
    for (size_t i = 0; ok && i < self->output_count; i++)
        ok = good(call, ort->SessionGetOutputName(self->session, i, self->allocator,
                                                  &self->output_names[i]));
    if (ok) return self;
    harness_unload(call, self);
    return NULL;
}

void *harness_clone(harness_call *call, void *source) {
    (void)source;
    harness_fail(call, "ONNX Runtime has no clones: its sessions are shared instead");
    return NULL;
}

static int give_output(harness_call *call, OrtValue *value) {
    const OrtApi *ort = api();
    OrtTensorTypeAndShapeInfo *info = NULL;
    ONNXTensorElementDataType type;
    harness_tensor tensor = {0};
    size_t rank;
    void *data;
    int ok = good(call, ort->GetTensorTypeAndShape(value, &info)) &&
             good(call, ort->GetTensorElementType(info, &type)) &&
             good(call, ort->GetDimensionsCount(info, &rank)) &&
             good(call, ort->GetDimensions(info, tensor.shape, HARNESS_MAX_RANK)) &&
             good(call, ort->GetTensorMutableData(value, &data));
    ort->ReleaseTensorTypeAndShapeInfo(info);
    if (!ok) return 0;
    tensor.dtype = (harness_dtype)type;
    tensor.rank = (int)rank;
    tensor.data = data;
    harness_output(call, &tensor);
    return 1;
}

void harness_run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    const OrtApi *ort = api();
    const predictor *self = handle;
    const char *names[MAX_TENSORS];
    OrtValue *given[MAX_TENSORS] = {0}, *got[MAX_TENSORS] = {0};
    int ok = 1;
    for (int i = 0; ok && i < count; i++) {
        const harness_tensor *input = &inputs[i];
        names[i] = input->name;
        ok = good(call, ort->CreateTensorWithDataAsOrtValue(
                            self->memory, (void *)input->data, harness_bytes(input), input->shape,
                            (size_t)input->rank, (ONNXTensorElementDataType)input->dtype,
                            &given[i]));
    }
    ok = ok && good(call, ort->Run(self->session, NULL, names, (const OrtValue *const *)given,
                                   (size_t)count, (const char *const *)self->output_names,
                                   self->output_count, got));
    for (size_t i = 0; ok && i < self->output_count; i++) ok = give_output(call, got[i]);
    for (int i = 0; i < MAX_TENSORS; i++) {
        ort->ReleaseValue(given[i]);
        ort->ReleaseValue(got[i]);
    }
}

void harness_unload(harness_call *call, void *handle) {
    const OrtApi *ort = api();
    predictor *self = handle;
    for (int i = 0; i < MAX_TENSORS && self->output_names[i]; i++)
        good(call, ort->AllocatorFree(self->allocator, self->output_names[i]));
    ort->ReleaseMemoryInfo(self->memory);
    ort->ReleaseSession(self->session);
    free(self);
}
