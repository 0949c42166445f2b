/* TensorFlow Lite's C API, which LiteRT 1 keeps. It says why it failed on standard error. */
#include "back_end.h"
#include "tflite_types.h"

#include <dlfcn.h>

#define FUNCTIONS(F)                                                                               \
    F(void *, TfLiteModelCreateFromFile, const char *)                                             \
    F(void, TfLiteModelDelete, void *)                                                             \
    F(void *, TfLiteInterpreterOptionsCreate, void)                                                \
    F(void, TfLiteInterpreterOptionsSetNumThreads, void *, int32_t)                                \
    F(void, TfLiteInterpreterOptionsDelete, void *)                                                \
    F(void *, TfLiteInterpreterCreate, void *, void *)                                             \
    F(void, TfLiteInterpreterDelete, void *)                                                       \
    F(int32_t, TfLiteInterpreterGetInputTensorCount, void *)                                       \
    F(void *, TfLiteInterpreterGetInputTensor, void *, int32_t)                                    \
    F(int, TfLiteInterpreterResizeInputTensor, void *, int32_t, const int *, int32_t)              \
    F(int, TfLiteInterpreterAllocateTensors, void *)                                               \
    F(int, TfLiteInterpreterInvoke, void *)                                                        \
    F(int32_t, TfLiteInterpreterGetOutputTensorCount, void *)                                      \
    F(void *, TfLiteInterpreterGetOutputTensor, void *, int32_t)                                   \
    F(int, TfLiteTensorType, void *)                                                               \
    F(int32_t, TfLiteTensorNumDims, void *)                                                        \
    F(int32_t, TfLiteTensorDim, void *, int32_t)                                                   \
    F(void *, TfLiteTensorData, void *)                                                            \
    F(int, TfLiteTensorCopyFromBuffer, void *, const void *, size_t)

FUNCTIONS(DECLARE)

typedef struct {
    void *model, *interpreter;
    bool allocated; /* for the shapes that its inputs have now */
} predictor;

static const char *bind(void *library) {
    FUNCTIONS(REQUIRE)
    return NULL;
}

static bool load(harness_call *call, void *handle, const char *path,
                 const harness_options *options) {
    predictor *self = handle;
    if (!(self->model = TfLiteModelCreateFromFile(path)))
        return FAIL(call, "TfLiteModelCreateFromFile cannot load %s", path);
    void *settings = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetNumThreads(settings, options->threads);
    self->interpreter = TfLiteInterpreterCreate(self->model, settings);
    TfLiteInterpreterOptionsDelete(settings);
    if (!self->interpreter) return FAIL(call, "TfLiteInterpreterCreate failed");
    return self->allocated = CALL(TfLiteInterpreterAllocateTensors, self->interpreter);
}

static bool fit_input(harness_call *call, predictor *self, int index, const harness_tensor *x) {
    void *tensor = TfLiteInterpreterGetInputTensor(self->interpreter, index);
    if (dtype_of_tflite(TfLiteTensorType(tensor)) != x->dtype)
        return FAIL(call, "input mismatch: '%s' has another type in the model", x->name);
    int dims[HARNESS_MAX_RANK];
    bool same = TfLiteTensorNumDims(tensor) == x->rank;
    for (int axis = 0; axis < x->rank; axis++) {
        dims[axis] = (int)x->shape[axis];
        same = same && TfLiteTensorDim(tensor, axis) == dims[axis];
    }
    self->allocated &= same;
    return same ||
           CALL(TfLiteInterpreterResizeInputTensor, self->interpreter, index, dims, x->rank);
}

static void give_output(harness_call *call, void *tensor) {
    harness_tensor y = {.dtype = dtype_of_tflite(TfLiteTensorType(tensor)),
                        .rank = TfLiteTensorNumDims(tensor),
                        .data = TfLiteTensorData(tensor)};
    for (int axis = 0; axis < y.rank && axis < HARNESS_MAX_RANK; axis++)
        y.shape[axis] = TfLiteTensorDim(tensor, axis);
    harness_output(call, &y);
}

static void run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    predictor *self = handle;
    void *interpreter = self->interpreter;
    int wanted = TfLiteInterpreterGetInputTensorCount(interpreter);
    bool ok = wanted == count || FAIL(call, "input mismatch: the model has %d inputs", wanted);
    for (int i = 0; ok && i < count; i++) ok = fit_input(call, self, i, &inputs[i]);
    if (ok && !self->allocated)
        ok = self->allocated = CALL(TfLiteInterpreterAllocateTensors, interpreter);
    for (int i = 0; ok && i < count; i++)
        ok = CALL(TfLiteTensorCopyFromBuffer, TfLiteInterpreterGetInputTensor(interpreter, i),
                  inputs[i].data, harness_bytes(&inputs[i]));
    if (!ok || !CALL(TfLiteInterpreterInvoke, interpreter)) return;
    for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++)
        give_output(call, TfLiteInterpreterGetOutputTensor(interpreter, i));
}

static void unload(void *handle) {
    predictor *self = handle;
    if (self->interpreter) TfLiteInterpreterDelete(self->interpreter);
    if (self->model) TfLiteModelDelete(self->model);
}

const back_end tflite = {"tflite", bind, sizeof(predictor), load, run, unload};
