/* The driver and its device. A process opens them once and keeps them, with one context, one queue
 * and one copy of each program: loads are then cheap, and churn leaves nothing in a driver. */
#pragma once

#include "api.h"
#include "opencl.h"

#include <pthread.h>

/* It does not change once opencl_open has succeeded. */
typedef struct {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    char name[256], driver[256];
    uint32_t has_images;
    size_t most_image_rows;
    uint64_t most_bytes; /* in one allocation */
} opencl_device;

extern cl_functions cl;
extern opencl_device cl_device;

/* Held to open the driver, to build or save a program, and from setting a kernel's arguments until
 * it is queued. Nothing that can jump out of a scope may be called under it. */
extern pthread_mutex_t driver_lock;

/* Keeps the first failure, and returns whether there has been none. */
bool driver_check(device_failure *failure, const char *call, int32_t code);
#define DRIVER_CALL(failure, name, ...) driver_check(failure, "cl" #name, cl.name(__VA_ARGS__))
