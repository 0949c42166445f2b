/* An OpenCL library that passes calls on to the real one, but counts, lies and fails as it is told.
 * What it does not define comes from the real library, which it is linked against. */
#include "api.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>

#define CL_OUT_OF_RESOURCES (-5)
#define REAL(name) ((__typeof__((cl_functions){0}.name))dlsym(RTLD_NEXT, "cl" #name))

/* The test reads and sets these. */
atomic_long denies_images, image_rows, rejects_binaries, kernels_to_refuse;
atomic_long calls, doomed_call = -1; /* of those that can fail */
atomic_long memory_objects, compilations, binaries;

static bool fails(void) {
    return calls++ == doomed_call;
}

int32_t clGetDeviceInfo(cl_device_id id, uint32_t name, size_t size, void *answer, size_t *needed) {
    int32_t code = REAL(GetDeviceInfo)(id, name, size, answer, needed);
    if (name == CL_DEVICE_IMAGE_SUPPORT && denies_images) *(uint32_t *)answer = 0;
    if (name == CL_DEVICE_IMAGE2D_MAX_HEIGHT && image_rows) *(size_t *)answer = image_rows;
    return code;
}

cl_program clCreateProgramWithSource(cl_context c, uint32_t count, const char **parts,
                                     const size_t *sizes, int32_t *code) {
    compilations++;
    return REAL(CreateProgramWithSource)(c, count, parts, sizes, code);
}

cl_program clCreateProgramWithBinary(cl_context c, uint32_t count, const cl_device_id *ids,
                                     const size_t *sizes, const unsigned char **bytes,
                                     int32_t *codes, int32_t *code) {
    binaries++;
    if (rejects_binaries) return *code = -42, NULL;
    return REAL(CreateProgramWithBinary)(c, count, ids, sizes, bytes, codes, code);
}

cl_kernel clCreateKernel(cl_program program, const char *name, int32_t *code) {
    if (kernels_to_refuse && kernels_to_refuse--) return *code = CL_OUT_OF_HOST_MEMORY, NULL;
    return REAL(CreateKernel)(program, name, code);
}

cl_mem clCreateBuffer(cl_context c, uint64_t flags, size_t size, void *host, int32_t *code) {
    if (fails()) return *code = CL_MEM_OBJECT_ALLOCATION_FAILURE, NULL;
    memory_objects++;
    return REAL(CreateBuffer)(c, flags, size, host, code);
}

cl_mem clCreateImage(cl_context c, uint64_t flags, const cl_image_format *format,
                     const cl_image_desc *size, void *host, int32_t *code) {
    if (fails()) return *code = CL_MEM_OBJECT_ALLOCATION_FAILURE, NULL;
    memory_objects++;
    return REAL(CreateImage)(c, flags, format, size, host, code);
}

int32_t clReleaseMemObject(cl_mem memory) {
    memory_objects--;
    return REAL(ReleaseMemObject)(memory);
}

int32_t clSetKernelArg(cl_kernel kernel, uint32_t index, size_t size, const void *value) {
    return fails() ? CL_OUT_OF_RESOURCES : REAL(SetKernelArg)(kernel, index, size, value);
}

#define COMMAND(name, parameters, ...)                                                             \
    int32_t cl##name parameters {                                                                  \
        return fails() ? CL_OUT_OF_RESOURCES : REAL(name)(q, __VA_ARGS__, waits, list, event);     \
    }
#define TAKING(...)                                                                                \
    (cl_command_queue q, __VA_ARGS__, uint32_t waits, const cl_event *list, cl_event *event)

typedef const size_t *sizes;

COMMAND(EnqueueNDRangeKernel, TAKING(cl_kernel k, uint32_t rank, sizes at, sizes grid, sizes group),
        k, rank, at, grid, group)
COMMAND(EnqueueReadBuffer, TAKING(cl_mem m, uint32_t block, size_t at, size_t size, void *to), m,
        block, at, size, to)
COMMAND(EnqueueWriteImage,
        TAKING(cl_mem m, uint32_t block, sizes at, sizes area, size_t row, size_t slice,
               const void *from),
        m, block, at, area, row, slice, from)
