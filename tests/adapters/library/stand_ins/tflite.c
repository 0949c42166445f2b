/* A stand-in for TensorFlow Lite's C library: whatever the model, y = 2x + 1. Like the real one, it
 * has memory for a tensor only from an allocation until the next change of shape. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int rank, dims[8];
    size_t count;
    float *data;
} tensor;

typedef struct {
    tensor x, y;
} interpreter;

void *TfLiteModelCreateFromFile(const char *path) { return fopen(path, "r"); }
void TfLiteModelDelete(void *model) { fclose(model); }
void *TfLiteInterpreterOptionsCreate(void) { return calloc(1, sizeof(int)); }
void TfLiteInterpreterOptionsSetNumThreads(int *options, int threads) { *options = threads; }
void TfLiteInterpreterOptionsDelete(void *options) { free(options); }

interpreter *TfLiteInterpreterCreate(void *model, int *threads) {
    interpreter *it = model && *threads ? calloc(1, sizeof *it) : NULL;
    if (it) it->x = (tensor){2, {1, 16}, 0, NULL};
    return it;
}

void TfLiteInterpreterDelete(interpreter *it) { free(it->x.data), free(it->y.data), free(it); }
int TfLiteInterpreterGetInputTensorCount(void) { return 1; }
int TfLiteInterpreterGetOutputTensorCount(void) { return 1; }
tensor *TfLiteInterpreterGetInputTensor(interpreter *it) { return &it->x; }
tensor *TfLiteInterpreterGetOutputTensor(interpreter *it) { return &it->y; }

int TfLiteInterpreterResizeInputTensor(interpreter *it, int index, const int *dims, int rank) {
    memcpy(it->x.dims, dims, (it->x.rank = rank) * sizeof *dims);
    it->x.count = 0;
    return index;
}

int TfLiteInterpreterAllocateTensors(interpreter *it) {
    free(it->x.data), free(it->y.data);
    it->x.count = 1;
    for (int axis = 0; axis < it->x.rank; axis++) it->x.count *= it->x.dims[axis];
    it->y = it->x;
    it->x.data = calloc(it->x.count, 4), it->y.data = calloc(it->x.count, 4);
    return 0;
}

int TfLiteInterpreterInvoke(interpreter *it) {
    for (size_t i = 0; i < it->x.count; i++) it->y.data[i] = 2 * it->x.data[i] + 1;
    return !it->x.count;
}

int TfLiteTensorType(void) { return 1; }
int TfLiteTensorNumDims(tensor *t) { return t->rank; }
int TfLiteTensorDim(tensor *t, int axis) { return t->dims[axis]; }
void *TfLiteTensorData(tensor *t) { return t->data; }

int TfLiteTensorCopyFromBuffer(tensor *t, const void *data, size_t size) {
    return size != 4 * t->count || !memcpy(t->data, data, size);
}
