/* LiteRT's compiled models, from release 2.1.0. It says why it failed on standard error. */
#include "back_end.h"
#include "tflite_types.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned rank : 7, has_strides : 1;
    int32_t dims[HARNESS_MAX_RANK];
    uint32_t strides[HARNESS_MAX_RANK];
} layout;

typedef struct {
    int element;
    layout layout;
} tensor_type;

#define FUNCTIONS(F)                                                                               \
    F(int, LiteRtCreateEnvironment, int, void *, void **)                                          \
    F(void, LiteRtDestroyEnvironment, void *)                                                      \
    F(int, LiteRtCreateModelFromFile, void *, const char *, void **)                               \
    F(void, LiteRtDestroyModel, void *)                                                            \
    F(int, LiteRtCreateOptions, void **)                                                           \
    F(int, LiteRtSetOptionsHardwareAccelerators, void *, int)                                      \
    F(int, LiteRtCreateOpaqueOptions, const char *, void *, void (*)(void *), void **)             \
    F(int, LiteRtAddOpaqueOptions, void *, void *)                                                 \
    F(void, LiteRtDestroyOptions, void *)                                                          \
    F(int, LiteRtCreateCompiledModel, void *, void *, void *, void **)                             \
    F(void, LiteRtDestroyCompiledModel, void *)                                                    \
    F(int, LiteRtGetModelSubgraph, void *, size_t, void **)                                        \
    F(int, LiteRtGetModelSignature, void *, size_t, void **)                                       \
    F(int, LiteRtGetSignatureSubgraph, void *, void **)                                            \
    F(int, LiteRtGetNumSignatureInputs, void *, size_t *)                                          \
    F(int, LiteRtGetNumSignatureOutputs, void *, size_t *)                                         \
    F(int, LiteRtGetSignatureInputTensorByIndex, void *, size_t, void **)                          \
    F(int, LiteRtGetSignatureOutputTensorByIndex, void *, size_t, void **)                         \
    F(int, LiteRtGetSubgraphInput, void *, size_t, void **)                                        \
    F(int, LiteRtGetSubgraphOutput, void *, size_t, void **)                                       \
    F(int, LiteRtGetRankedTensorType, void *, tensor_type *)                                       \
    F(int, LiteRtCompiledModelResizeInputTensorNonStrict, void *, size_t, size_t, const int *,     \
      size_t)                                                                                      \
    F(int, LiteRtGetCompiledModelOutputTensorLayouts, void *, size_t, size_t, layout *, bool)      \
    F(int, LiteRtGetCompiledModelInputBufferRequirements, void *, size_t, size_t, void **)         \
    F(int, LiteRtGetCompiledModelOutputBufferRequirements, void *, size_t, size_t, void **)        \
    F(int, LiteRtCreateManagedTensorBufferFromRequirements, void *, const tensor_type *, void *,   \
      void **)                                                                                     \
    F(int, LiteRtLockTensorBuffer, void *, void **, int)                                           \
    F(int, LiteRtUnlockTensorBuffer, void *)                                                       \
    F(void, LiteRtDestroyTensorBuffer, void *)                                                     \
    F(int, LiteRtRunCompiledModel, void *, size_t, size_t, void **, size_t, void **)

/* The first came with 2.1.6, which also gave LiteRtCreateModelFromFile its first parameter. The
 * others went with 2.1.3, from when options are text. */
#define IN_SOME_RELEASES(F)                                                                        \
    F(int, LiteRtCreateModelFromFd, void)                                                          \
    F(int, LiteRtCreateCpuOptions, void **)                                                        \
    F(int, LiteRtFindCpuOptions, void *, void **)                                                  \
    F(int, LiteRtSetCpuOptionsNumThread, void *, int)

FUNCTIONS(DECLARE)
IN_SOME_RELEASES(DECLARE)

enum { ON_CPU = 1, ON_GPU = 2, ON_NPU = 4, TO_READ = 0, TO_WRITE = 1 };

/* The inputs or the outputs, in the order of the signature, which is not the file's. */
typedef struct {
    size_t count, in_signature[MAX_TENSORS]; /* by position in the file */
    tensor_type types[MAX_TENSORS];
    void *buffers[MAX_TENSORS];
} tensors;

typedef struct {
    void *environment, *model, *compiled;
    size_t signature;
    tensors inputs, outputs;
    bool has_buffers; /* for the shapes that its inputs have now */
} predictor;

static const char *bind(void *library) {
    FUNCTIONS(REQUIRE)
    IN_SOME_RELEASES(FIND)
    return NULL;
}

static bool read_model(harness_call *call, predictor *self, const char *path) {
    if (LiteRtCreateModelFromFd)
        return CALL(LiteRtCreateModelFromFile, self->environment, path, &self->model);
    int (*earlier)(const char *, void **);
    memcpy(&earlier, &LiteRtCreateModelFromFile, sizeof earlier);
    return succeeded(call, "LiteRtCreateModelFromFile", earlier(path, &self->model));
}

static bool set_threads(harness_call *call, void *settings, int threads) {
    void *opaque, *cpu;
    if (LiteRtCreateCpuOptions)
        return CALL(LiteRtCreateCpuOptions, &opaque) && CALL(LiteRtFindCpuOptions, opaque, &cpu) &&
               CALL(LiteRtSetCpuOptionsNumThread, cpu, threads) &&
               CALL(LiteRtAddOpaqueOptions, settings, opaque);
    char text[32];
    snprintf(text, sizeof text, "num_threads = %d\n", threads);
    /* They have gone by both names, and a release ignores the one that it does not know. */
    static const char *const NAMES[] = {"xnnpack", "cpu_options"};
    for (int i = 0; i < 2; i++)
        if (!CALL(LiteRtCreateOpaqueOptions, NAMES[i], strdup(text), free, &opaque) ||
            !CALL(LiteRtAddOpaqueOptions, settings, opaque))
            return false;
    return true;
}

typedef int tensor_getter(void *, size_t, void **);

static bool list_tensors(harness_call *call, tensors *all, void *signature, tensor_getter *by_name,
                         void *graph, tensor_getter *by_position) {
    if (all->count > MAX_TENSORS) return FAIL(call, "it has more than %d tensors", MAX_TENSORS);
    for (size_t i = 0; i < all->count; i++) {
        void *wanted, *tensor = NULL;
        if (!CALL(by_position, graph, i, &wanted)) return false;
        size_t *at = &all->in_signature[i];
        while (*at < all->count && !by_name(signature, *at, &tensor) && tensor != wanted) ++*at;
        if (tensor != wanted) return FAIL(call, "the model's signature leaves out a tensor");
        if (!CALL(LiteRtGetRankedTensorType, tensor, &all->types[*at])) return false;
    }
    return true;
}

/* The model is its first subgraph, as it is to TensorFlow Lite's interpreter. */
static bool read_signature(harness_call *call, predictor *self) {
    void *first, *signature, *graph;
    if (!CALL(LiteRtGetModelSubgraph, self->model, 0, &first)) return false;
    for (;; self->signature++) {
        if (!CALL(LiteRtGetModelSignature, self->model, self->signature, &signature) ||
            !CALL(LiteRtGetSignatureSubgraph, signature, &graph))
            return false;
        if (graph == first) break;
    }
    return CALL(LiteRtGetNumSignatureInputs, signature, &self->inputs.count) &&
           CALL(LiteRtGetNumSignatureOutputs, signature, &self->outputs.count) &&
           list_tensors(call, &self->inputs, signature, LiteRtGetSignatureInputTensorByIndex, graph,
                        LiteRtGetSubgraphInput) &&
           list_tensors(call, &self->outputs, signature, LiteRtGetSignatureOutputTensorByIndex,
                        graph, LiteRtGetSubgraphOutput);
}

static bool load(harness_call *call, void *handle, const char *path,
                 const harness_options *options) {
    predictor *self = handle;
    const char *place = options->place;
    /* Without ON_CPU beside it, an accelerator takes the whole model, or else the load fails. */
    int hardware = !strcmp(place, "gpu") ? ON_GPU : !strcmp(place, "npu") ? ON_NPU : ON_CPU;
    void *settings = NULL;
    bool ok =
        CALL(LiteRtCreateEnvironment, 0, NULL, &self->environment) &&
        read_model(call, self, path) && read_signature(call, self) &&
        CALL(LiteRtCreateOptions, &settings) &&
        CALL(LiteRtSetOptionsHardwareAccelerators, settings, hardware) &&
        set_threads(call, settings, options->threads) &&
        CALL(LiteRtCreateCompiledModel, self->environment, self->model, settings, &self->compiled);
    if (settings) LiteRtDestroyOptions(settings);
    harness_ran_on(call, place);
    return ok;
}

static void free_buffers(tensors *all) {
    for (size_t i = 0; i < MAX_TENSORS; i++)
        if (all->buffers[i]) LiteRtDestroyTensorBuffer(all->buffers[i]);
    memset(all->buffers, 0, sizeof all->buffers);
}

static bool make_buffers(harness_call *call, predictor *self, tensors *all,
                         int (*get_requirements)(void *, size_t, size_t, void **)) {
    free_buffers(all);
    void *requirements;
    for (size_t i = 0; i < all->count; i++)
        if (!CALL(get_requirements, self->compiled, self->signature, i, &requirements) ||
            !CALL(LiteRtCreateManagedTensorBufferFromRequirements, self->environment,
                  &all->types[i], requirements, &all->buffers[i]))
            return false;
    return true;
}

static bool fit_input(harness_call *call, predictor *self, size_t at, const harness_tensor *x) {
    tensor_type *type = &self->inputs.types[at];
    if (dtype_of_tflite(type->element) != x->dtype)
        return FAIL(call, "input mismatch: '%s' has another type in the model", x->name);
    layout wanted = {.rank = x->rank};
    for (int axis = 0; axis < x->rank; axis++) wanted.dims[axis] = (int32_t)x->shape[axis];
    if (type->layout.rank == wanted.rank &&
        !memcmp(type->layout.dims, wanted.dims, x->rank * sizeof *wanted.dims))
        return true;
    self->has_buffers = false;
    if (!CALL(LiteRtCompiledModelResizeInputTensorNonStrict, self->compiled, self->signature, at,
              wanted.dims, x->rank))
        return false;
    type->layout = wanted;
    return true;
}

static bool fit_buffers(harness_call *call, predictor *self) {
    layout layouts[MAX_TENSORS];
    /* Early releases find the new shapes, and then object that the old buffers are too small. Any
     * other failure comes again in the run. */
    if (LiteRtGetCompiledModelOutputTensorLayouts(self->compiled, self->signature,
                                                  self->outputs.count, layouts, true) &&
        !CALL(LiteRtGetCompiledModelOutputTensorLayouts, self->compiled, self->signature,
              self->outputs.count, layouts, false))
        return false;
    for (size_t i = 0; i < self->outputs.count; i++) self->outputs.types[i].layout = layouts[i];
    return make_buffers(call, self, &self->inputs, LiteRtGetCompiledModelInputBufferRequirements) &&
           make_buffers(call, self, &self->outputs, LiteRtGetCompiledModelOutputBufferRequirements);
}

static bool set_input(harness_call *call, void *buffer, const harness_tensor *x) {
    void *data;
    if (!CALL(LiteRtLockTensorBuffer, buffer, &data, TO_WRITE)) return false;
    memcpy(data, x->data, harness_bytes(x));
    return CALL(LiteRtUnlockTensorBuffer, buffer);
}

static bool give_output(harness_call *call, void *buffer, const tensor_type *type) {
    harness_tensor y = {.dtype = dtype_of_tflite(type->element), .rank = type->layout.rank};
    for (int axis = 0; axis < HARNESS_MAX_RANK; axis++) y.shape[axis] = type->layout.dims[axis];
    void *data;
    if (!CALL(LiteRtLockTensorBuffer, buffer, &data, TO_READ)) return false;
    y.data = data;
    harness_output(call, &y);
    return CALL(LiteRtUnlockTensorBuffer, buffer);
}

static void run(harness_call *call, void *handle, const harness_tensor *given, int count) {
    predictor *self = handle;
    tensors *in = &self->inputs, *out = &self->outputs;
    bool ok = in->count == (size_t)count ||
              FAIL(call, "input mismatch: the model has %zu inputs", in->count);
    for (int i = 0; ok && i < count; i++)
        ok = fit_input(call, self, in->in_signature[i], &given[i]);
    if (ok && !self->has_buffers) ok = self->has_buffers = fit_buffers(call, self);
    for (int i = 0; ok && i < count; i++)
        ok = set_input(call, in->buffers[in->in_signature[i]], &given[i]);
    ok = ok && CALL(LiteRtRunCompiledModel, self->compiled, self->signature, in->count, in->buffers,
                    out->count, out->buffers);
    for (size_t i = 0; ok && i < out->count; i++) {
        size_t at = out->in_signature[i];
        ok = give_output(call, out->buffers[at], &out->types[at]);
    }
}

static void unload(void *handle) {
    predictor *self = handle;
    free_buffers(&self->inputs);
    free_buffers(&self->outputs);
    if (self->compiled) LiteRtDestroyCompiledModel(self->compiled);
    if (self->model) LiteRtDestroyModel(self->model);
    if (self->environment) LiteRtDestroyEnvironment(self->environment);
}

const back_end litert = {"litert", bind, sizeof(predictor), load, run, unload};
