/* Paddle-Lite's JNI library, called as its Java classes call it. It aborts where it fails. */
#include "back_end.h"
#include "java.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREDICTOR "Java_com_baidu_paddle_lite_PaddlePredictor_"
#define TENSOR "Java_com_baidu_paddle_lite_Tensor_"

typedef java_object *getter(void *env, java_object *tensor);
typedef uint8_t setter(void *env, java_object *tensor, java_object *array);

static void *env;
static int64_t (*new_predictor)(void *, java_object *, java_object *config);
static int64_t (*get_input)(void *, java_object *, int32_t);
static int64_t (*get_output)(void *, java_object *, int32_t);
static uint8_t (*run_predictor)(void *, java_object *);
static uint8_t (*delete_predictor)(void *, java_object *, int64_t);
static uint8_t (*delete_tensor)(void *, java_object *, int64_t);
static setter *resize;
static getter *get_shape;
static int (*precision_of)(const void *tensor); /* from the C++ API: Java is never told a type */

static struct {
    harness_dtype dtype;
    int precision; /* Paddle-Lite's number for it */
    const char *setter_name, *getter_name;
    setter *set;
    getter *get;
} types[] = {
    {HARNESS_FLOAT32, 1, TENSOR "nativeSetData___3F", TENSOR "getFloatData", NULL, NULL},
    {HARNESS_INT64, 7, TENSOR "nativeSetData___3J", TENSOR "getLongData", NULL, NULL},
    {HARNESS_INT32, 3, TENSOR "nativeSetData___3I", TENSOR "getIntData", NULL, NULL},
    {HARNESS_INT8, 2, TENSOR "nativeSetData___3B", TENSOR "getByteData", NULL, NULL},
};

enum { TYPE_COUNT = sizeof types / sizeof *types };

typedef struct {
    java_member members[2];
    java_object object;
    int output_count;
} predictor;

static const char *bind(void *library) {
#define NEED(pointer, name)                                                                        \
    if (!(*(void **)&pointer = dlsym(library, name))) return name
    NEED(new_predictor, PREDICTOR "newCppPaddlePredictor__Lcom_baidu_paddle_lite_MobileConfig_2");
    NEED(get_input, PREDICTOR "getInputCppTensorPointer");
    NEED(get_output, PREDICTOR "getOutputCppTensorPointer");
    NEED(run_predictor, PREDICTOR "run");
    NEED(delete_predictor, PREDICTOR "deleteCppPaddlePredictor");
    NEED(delete_tensor, TENSOR "deleteCppTensor");
    NEED(resize, TENSOR "nativeResize");
    NEED(get_shape, TENSOR "shape");
    *(void **)&precision_of = dlsym(library, "_ZNK6paddle8lite_api6Tensor9precisionEv");
    for (int i = 0; i < TYPE_COUNT; i++) {
        *(void **)&types[i].set = dlsym(library, types[i].setter_name);
        *(void **)&types[i].get = dlsym(library, types[i].getter_name);
    }
    /* Its name was misspelt until 2.14. */
    if (!types[1].set) *(void **)&types[1].set = dlsym(library, TENSOR "nativeSetData___3L");
    env = java_environment();
    return NULL;
}

static int power_mode(const char *name) {
    static const char *const MODES[] = {"high", "low", "full", "no_bind", "rand_high", "rand_low"};
    for (int mode = 0; mode < 6; mode++)
        if (!strcmp(name ? name : "no_bind", MODES[mode])) return mode;
    return -1;
}

/* The library cannot be asked, and aborts on one that is not there. So the host has counted. */
static int count_outputs(const char *model) {
    char path[4096];
    snprintf(path, sizeof path, "%s.outputs", model);
    int count = 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    if (fscanf(file, "%d", &count) != 1) count = 0;
    fclose(file);
    return count;
}

static bool load(harness_call *call, void *handle, const char *path,
                 const harness_options *options) {
    predictor *self = handle;
    if (!(self->output_count = count_outputs(path)))
        return FAIL(call, "model file is corrupt: the host has found no outputs in %s", path);
    int mode = power_mode(harness_option(call, "power_mode"));
    if (mode < 0) return FAIL(call, "power_mode must be high, low, full or no_bind");
#if !defined(__arm__) && !defined(__aarch64__)
    harness_declare(call, "thread-count", 0); /* it is ignored off ARM */
#endif

    java_object file = {.data = path, .length = (int32_t)strlen(path)};
    const java_member settings[] = {{"getModelFromFile", 0, &file},
                                    {"getThreads", options->threads, NULL},
                                    {"getPowerModeInt", mode, NULL},
                                    {0}};
    self->object.members = self->members;
    self->members[0].name = "cppPaddlePredictorPointer";
    self->members[0].number =
        new_predictor(env, &self->object, &(java_object){.members = settings});
    return self->members[0].number || FAIL(call, "Paddle-Lite gave no predictor for %s", path);
}

static bool set_input(harness_call *call, java_object *tensor, const harness_tensor *x) {
    int type = 0;
    while (type < TYPE_COUNT && types[type].dtype != x->dtype) type++;
    if (type == TYPE_COUNT || !types[type].set)
        return FAIL(call, "input mismatch: the JNI library has no setter for '%s'", x->name);
    java_object shape = {.data = x->shape, .length = x->rank}, data = {x->data, 1, NULL};
    for (int axis = 0; axis < x->rank; axis++) data.length *= (int32_t)x->shape[axis];
    return (resize(env, tensor, &shape) && types[type].set(env, tensor, &data)) ||
           FAIL(call, "input mismatch: Paddle-Lite has refused '%s'", x->name);
}

static bool give_output(harness_call *call, java_object *tensor, int64_t address) {
    /* The address is that of a unique_ptr. Some kernels leave a float tensor's precision unset. */
    int precision = precision_of ? precision_of(*(void **)(intptr_t)address) : 0, type = 0;
    while (precision && type < TYPE_COUNT && types[type].precision != precision) type++;
    if (type == TYPE_COUNT || !types[type].get)
        return FAIL(call, "the JNI library has no getter for an output of precision %d", precision);
    java_object *shape = get_shape(env, tensor), *data = types[type].get(env, tensor);
    harness_tensor y = {.dtype = types[type].dtype, .rank = shape->length, .data = data->data};
    if (y.rank <= HARNESS_MAX_RANK) memcpy(y.shape, shape->data, y.rank * sizeof *y.shape);
    bool ok = y.rank || FAIL(call, "the JNI library gives no data for an output of rank 0");
    if (ok) harness_output(call, &y);
    free(shape);
    free(data);
    return ok;
}

static void run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    predictor *self = handle;
    java_member members[] = {{"cppTensorPointer", 0, NULL}, {"readOnly", false, NULL}, {0}};
    java_object tensor = {.members = members};
    int64_t *address = &members[0].number;
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        *address = get_input(env, &self->object, i);
        ok = set_input(call, &tensor, &inputs[i]);
        delete_tensor(env, &tensor, *address);
    }
    ok = ok && (run_predictor(env, &self->object) || FAIL(call, "Paddle-Lite's run has failed"));
    members[1].number = true;
    for (int i = 0; ok && i < self->output_count; i++) {
        *address = get_output(env, &self->object, i);
        ok = give_output(call, &tensor, *address);
        delete_tensor(env, &tensor, *address);
    }
}

static void unload(void *handle) {
    predictor *self = handle;
    if (self->members[0].number) delete_predictor(env, &self->object, self->members[0].number);
}

const back_end paddlelite = {"paddlelite", bind, sizeof(predictor), load, run, unload};
