/* Just enough of a Java virtual machine for Paddle-Lite's JNI library: objects, strings and arrays
 * of numbers. A method or a field is known by its name alone, and a method takes no arguments. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A string is an array of bytes. An array that the library makes is the caller's to `free`. */
typedef struct java_object {
    const void *data;
    int32_t length;
    const struct java_member *members; /* up to one with no name */
} java_object;

typedef struct java_member {
    const char *name;
    int64_t number;
    java_object *object;
} java_member;

/* The JNIEnv, which any thread may use. A call that it lacks aborts, and says so. */
void *java_environment(void);
