/* A stand-in for libpaddle_lite_jni.so: whatever the model, y = 2x + 1. It asks of Java what the
 * real one does, and like it aborts on an output that is not there. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREDICTOR(name) Java_com_baidu_paddle_lite_PaddlePredictor_##name
#define TENSOR(name) Java_com_baidu_paddle_lite_Tensor_##name
#define JNI(position, result, ...) ((result (*)(__VA_ARGS__))(*env)[position])

typedef void **jni;
typedef void *ref;

typedef struct {
    int64_t dims[8];
    int32_t rank, count;
    float *data;
} tensor;

static ref member(jni *env, int position, ref object, const char *name) {
    ref class = JNI(31, ref, jni *, ref)(env, object);
    return JNI(position, ref, jni *, ref, const char *, const char *)(env, class, name, "");
}

static ref call_object(jni *env, ref object, const char *name) {
    return JNI(35, ref, jni *, ref, ref, void *)(env, object, member(env, 33, object, name), NULL);
}

static int32_t call_int(jni *env, ref object, const char *name) {
    return JNI(50, int32_t, jni *, ref, ref, void *)(env, object, member(env, 33, object, name), 0);
}

static void *pointer(jni *env, ref object, const char *name) {
    return (void *)JNI(101, int64_t, jni *, ref, ref)(env, object, member(env, 94, object, name));
}

static int32_t length(jni *env, ref array) { return JNI(171, int32_t, jni *, ref)(env, array); }

/* A predictor is its input and its output. */
int64_t PREDICTOR(newCppPaddlePredictor__Lcom_baidu_paddle_lite_MobileConfig_2)(jni *env, ref self,
                                                                                ref config) {
    char path[4096] = "";
    ref bytes = call_object(env, call_object(env, config, "getModelFromFile"), "getBytes");
    memcpy(path, JNI(184, void *, jni *, ref, void *)(env, bytes, NULL), length(env, bytes));
    JNI(23, void, jni *, ref)(env, bytes);
    FILE *model = fopen(path, "r");
    if (!self || !model || fclose(model) || call_object(env, config, "getModelDir") ||
        call_int(env, config, "getThreads") < 1 || call_int(env, config, "getPowerModeInt") != 3)
        abort();
    return (int64_t)calloc(2, sizeof(tensor));
}

static int64_t handle(jni *env, ref self, int index, int which) {
    if (index) abort();
    tensor **unique = malloc(sizeof *unique);
    *unique = (tensor *)pointer(env, self, "cppPaddlePredictorPointer") + which;
    return (int64_t)unique;
}

int64_t PREDICTOR(getInputCppTensorPointer)(jni *env, ref self, int at) {
    return handle(env, self, at, 0);
}
int64_t PREDICTOR(getOutputCppTensorPointer)(jni *env, ref self, int at) {
    return handle(env, self, at, 1);
}

uint8_t PREDICTOR(run)(jni *env, ref self) {
    tensor *x = pointer(env, self, "cppPaddlePredictorPointer"), *y = x + 1;
    float *data = realloc(y->data, 4 * x->count);
    *y = *x, y->data = data;
    for (int i = 0; i < x->count; i++) data[i] = 2 * x->data[i] + 1;
    return 1;
}

uint8_t PREDICTOR(deleteCppPaddlePredictor)(jni *env, ref self, tensor *both) {
    free(both[0].data), free(both[1].data), free(both);
    return env && self;
}

uint8_t TENSOR(deleteCppTensor)(jni *env, ref self, void *unique) {
    free(unique);
    return env && self;
}

static tensor *tensor_of(jni *env, ref self, int read_only) {
    if (JNI(96, uint8_t, jni *, ref, ref)(env, self, member(env, 94, self, "readOnly")) !=
        read_only)
        abort();
    return *(tensor **)pointer(env, self, "cppTensorPointer");
}

uint8_t TENSOR(nativeResize)(jni *env, ref self, ref dims) {
    tensor *t = tensor_of(env, self, 0);
    memcpy(t->dims, JNI(188, void *, jni *, ref, void *)(env, dims, NULL), 8 * length(env, dims));
    t->rank = length(env, dims), t->count = 1;
    for (int axis = 0; axis < t->rank; axis++) t->count *= t->dims[axis];
    return 1;
}

uint8_t TENSOR(nativeSetData___3F)(jni *env, ref self, ref data) {
    tensor *t = tensor_of(env, self, 0);
    if (length(env, data) != t->count) return 0;
    t->data = realloc(t->data, 4 * t->count);
    JNI(205, void, jni *, ref, int32_t, int32_t, void *)(env, data, 0, t->count, t->data);
    return 1;
}

static ref array(jni *env, int new, int set, int32_t count, void *data) {
    ref made = JNI(new, ref, jni *, int32_t)(env, count);
    JNI(set, void, jni *, ref, int32_t, int32_t, void *)(env, made, 0, count, data);
    return made;
}

ref TENSOR(shape)(jni *env, ref self) {
    tensor *t = tensor_of(env, self, 1);
    return array(env, 180, 212, t->rank, t->dims);
}

ref TENSOR(getFloatData)(jni *env, ref self) {
    tensor *t = tensor_of(env, self, 1);
    return array(env, 181, 213, t->count, t->data);
}
