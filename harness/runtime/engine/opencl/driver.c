#include "driver.h"

#include <stdio.h>
#include <stdlib.h>

cl_functions cl;
opencl_device cl_device;
pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;

#ifdef ENGINE_OPENCL
#include <dlfcn.h>

#ifdef __LP64__
#define LIB "lib64"
#else
#define LIB "lib"
#endif

static const char *const LIBRARIES[] = {
#ifdef __ANDROID__
    "libOpenCL.so",
    "libGLES_mali.so",
    "libmali.so",
    "/vendor/" LIB "/libOpenCL.so",
    "/system/vendor/" LIB "/libOpenCL.so",
    "/system/" LIB "/libOpenCL.so",
    "/vendor/" LIB "/egl/libGLES_mali.so",
    "/system/vendor/" LIB "/egl/libGLES_mali.so",
    "/system/" LIB "/egl/libGLES_mali.so",
    "/vendor/" LIB "/libPVROCL.so",
#else
    "libOpenCL.so.1",
    "libOpenCL.so",
    "libmali.so",
#endif
};

#define QUERY(name, answer, size) !cl.GetDeviceInfo(id, name, size, answer, NULL)

static bool open_device(cl_platform_id platform, cl_device_id id) {
    opencl_device d = {.id = id};
    if (!QUERY(CL_DEVICE_NAME, d.name, sizeof d.name) ||
        !QUERY(CL_DRIVER_VERSION, d.driver, sizeof d.driver) ||
        !QUERY(CL_DEVICE_IMAGE_SUPPORT, &d.has_images, sizeof d.has_images) ||
        !QUERY(CL_DEVICE_IMAGE2D_MAX_HEIGHT, &d.most_image_rows, sizeof d.most_image_rows) ||
        !QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, &d.most_bytes, sizeof d.most_bytes))
        return false;
    intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
    if (!(d.context = cl.CreateContext(properties, 1, &id, NULL, NULL, NULL))) return false;
    if (!(d.queue = cl.CreateCommandQueue(d.context, id, 0, NULL))) {
        cl.ReleaseContext(d.context);
        return false;
    }
    cl_device = d;
    return true;
}

static bool open_any_device(uint64_t type) {
    cl_platform_id platforms[16];
    cl_device_id ids[16];
    uint32_t platform_count, count;
    if (cl.GetPlatformIDs(COUNT_OF(platforms), platforms, &platform_count)) return false;
    for (size_t i = 0; i < MIN(platform_count, COUNT_OF(platforms)); i++) {
        if (cl.GetDeviceIDs(platforms[i], type, COUNT_OF(ids), ids, &count)) continue;
        for (size_t j = 0; j < MIN(count, COUNT_OF(ids)); j++)
            if (open_device(platforms[i], ids[j])) return true;
    }
    return false;
}

/* Returns what is wrong with the library, or NULL if the device is now open. */
static const char *open_library(void *library) {
#define RESOLVE(result, name, ...)                                                                 \
    if (!(cl.name = (result (*)(__VA_ARGS__))dlsym(library, "cl" #name))) return "lacks cl" #name;
    CL_FUNCTIONS(RESOLVE)
    bool opened = open_any_device(CL_DEVICE_TYPE_GPU) || open_any_device(CL_DEVICE_TYPE_ALL);
    return opened ? NULL : "offers no device that works";
}

/* No library is ever closed, as it may have started threads. */
static void open_driver(notices *said) {
    const char *named = getenv("ENGINE_OPENCL_LIBRARY");
    if (named && !*named) named = NULL;
    char why[400] = "";
    for (size_t i = 0; i < (named ? 1 : COUNT_OF(LIBRARIES)); i++) {
        const char *path = named ? named : LIBRARIES[i];
        void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        const char *flaw = library ? open_library(library) : dlerror();
        if (cl_device.queue) return;
        if (library)
            snprintf(why, sizeof why, "%s %s", path, flaw);
        else if (!*why)
            snprintf(why, sizeof why, "%s", flaw);
    }
    notices_add(said, "opencl: no driver: %s", why);
}
#else
static void open_driver(notices *said) {
    notices_add(said, "opencl: this is a static build, which has no OpenCL");
}
#endif

void opencl_open(loader *l) {
    notices *said = &l->model->notices;
    pthread_mutex_lock(&driver_lock);
    if (!cl_device.queue) open_driver(said);
    if (cl_device.queue) {
        l->device = cl_device.name;
        l->driver = cl_device.driver;
        notices_add(said, "opencl: device '%s', driver '%s'", cl_device.name, cl_device.driver);
    }
    pthread_mutex_unlock(&driver_lock);
}

bool driver_check(device_failure *failure, const char *call, int32_t code) {
    if (!failure->code) *failure = (device_failure){call, code};
    return !failure->code;
}

void opencl_finish(device_failure *failure) {
    DRIVER_CALL(failure, Finish, cl_device.queue);
}

engine_status opencl_status(device_failure failure, engine_error *error) {
    if (!failure.code) return ENGINE_OK;
    bool memory =
        failure.code == CL_MEM_OBJECT_ALLOCATION_FAILURE || failure.code == CL_OUT_OF_HOST_MEMORY;
    return error_set(error, memory ? ENGINE_OUT_OF_MEMORY : ENGINE_DEVICE_FAILED,
                     "%sopencl: %s failed with %d", memory ? "out of memory: " : "", failure.call,
                     failure.code);
}
