#include "java.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Arguments after those that a function here reads are left out: every ABI allows that. */

static void lacking(void) {
    fputs("the library has called a JNI function that the worker lacks\n", stderr);
    abort();
}

static void nothing(void) {
}

/* An object is its own class, and a C string is good enough for the name of a charset. */
static const void *itself(void *env, const void *object) {
    (void)env;
    return object;
}

static const char *member_id(void *env, void *class, const char *name) {
    (void)env, (void)class;
    return name;
}

static java_member member(const java_object *object, const char *name) {
    for (const java_member *m = object->members; m && m->name; m++)
        if (!strcmp(m->name, name)) return *m;
    return (java_member){0};
}

static java_object *object_of(void *env, java_object *object, const char *name) {
    (void)env;
    return strcmp(name, "getBytes") ? member(object, name).object : object;
}

static int64_t long_of(void *env, java_object *object, const char *name) {
    (void)env;
    return member(object, name).number;
}

static int32_t int_of(void *env, java_object *object, const char *name) {
    return (int32_t)long_of(env, object, name);
}

static int32_t length_of(void *env, java_object *array) {
    (void)env;
    return array->length;
}

static const void *elements_of(void *env, java_object *array) {
    (void)env;
    return array->data;
}

#define ARRAYS_OF(size)                                                                            \
    static java_object *new_##size(void *env, int32_t length) {                                    \
        (void)env;                                                                                 \
        java_object *array = malloc(sizeof *array + (size_t)length * size);                        \
        if (!array) fputs("out of memory for a Java array\n", stderr), abort();                    \
        *array = (java_object){.data = array + 1, .length = length};                               \
        return array;                                                                              \
    }                                                                                              \
    static void get_##size(void *env, java_object *array, int32_t at, int32_t count, void *to) {   \
        memcpy(to, (char *)elements_of(env, array) + (size_t)at * size, (size_t)count * size);     \
    }                                                                                              \
    static void set_##size(void *env, java_object *array, int32_t at, int32_t count, void *from) { \
        memcpy((char *)elements_of(env, array) + (size_t)at * size, from, (size_t)count * size);   \
    }

ARRAYS_OF(1)
ARRAYS_OF(4)
ARRAYS_OF(8)

/* The positions are those of the JNI specification's table. */
static void *functions[235] = {
    [23] = nothing,      /* DeleteLocalRef */
    [31] = itself,       /* GetObjectClass */
    [33] = member_id,    /* GetMethodID */
    [35] = object_of,    /* CallObjectMethodV */
    [50] = int_of,       /* CallIntMethodV */
    [94] = member_id,    /* GetFieldID */
    [96] = int_of,       /* GetBooleanField */
    [101] = long_of,     /* GetLongField */
    [167] = itself,      /* NewStringUTF */
    [171] = length_of,   /* GetArrayLength */
    [176] = new_1,       /* NewByteArray */
    [179] = new_4,       /* NewIntArray */
    [180] = new_8,       /* NewLongArray */
    [181] = new_4,       /* NewFloatArray */
    [184] = elements_of, /* GetByteArrayElements */
    [188] = elements_of, /* GetLongArrayElements */
    [192] = nothing,     /* ReleaseByteArrayElements */
    [196] = nothing,     /* ReleaseLongArrayElements */
    [200] = get_1,       /* GetByteArrayRegion */
    [203] = get_4,       /* GetIntArrayRegion */
    [204] = get_8,       /* GetLongArrayRegion */
    [205] = get_4,       /* GetFloatArrayRegion */
    [208] = set_1,       /* SetByteArrayRegion */
    [211] = set_4,       /* SetIntArrayRegion */
    [212] = set_8,       /* SetLongArrayRegion */
    [213] = set_4,       /* SetFloatArrayRegion */
};

static void fill_gaps(void) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (!functions[i]) functions[i] = lacking;
}

void *java_environment(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static void *table = functions;
    pthread_once(&once, fill_gaps);
    return &table;
}
