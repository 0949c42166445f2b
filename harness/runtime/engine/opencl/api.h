/* The part of OpenCL 1.2 that the engine uses, so that building it needs no headers or library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

typedef struct {
    uint32_t order, type;
} cl_image_format;

typedef struct {
    uint32_t type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    uint32_t mip_levels, samples;
    cl_mem buffer;
} cl_image_desc;

#define CL_MEM_OBJECT_ALLOCATION_FAILURE (-4)
#define CL_OUT_OF_HOST_MEMORY (-6)
#define CL_BUILD_PROGRAM_FAILURE (-11)

#define CL_TRUE 1
#define CL_DEVICE_TYPE_GPU 4
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF
#define CL_MEM_READ_WRITE 1
#define CL_MEM_READ_ONLY 4
#define CL_MEM_COPY_HOST_PTR 32

#define CL_DEVICE_MAX_MEM_ALLOC_SIZE 0x1010
#define CL_DEVICE_IMAGE2D_MAX_HEIGHT 0x1012
#define CL_DEVICE_IMAGE_SUPPORT 0x1016
#define CL_DEVICE_NAME 0x102B
#define CL_DRIVER_VERSION 0x102D
#define CL_CONTEXT_PLATFORM 0x1084
#define CL_RGBA 0x10B5
#define CL_HALF_FLOAT 0x10DD
#define CL_FLOAT 0x10DE
#define CL_MEM_OBJECT_IMAGE2D 0x10F1
#define CL_PROGRAM_BINARY_SIZES 0x1165
#define CL_PROGRAM_BINARIES 0x1166
#define CL_PROGRAM_BUILD_LOG 0x1183
#define CL_KERNEL_WORK_GROUP_SIZE 0x11B0

/* How every query and every command ends. */
#define CL_ANSWER uint32_t, size_t, void *, size_t *
#define CL_EVENTS uint32_t, const cl_event *, cl_event *

// clang-format off
#define CL_FUNCTIONS(X)                                                                            \
    X(int32_t, GetPlatformIDs, uint32_t, cl_platform_id *, uint32_t *)                             \
    X(int32_t, GetDeviceIDs, cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *)       \
    X(int32_t, GetDeviceInfo, cl_device_id, CL_ANSWER)                                             \
    X(cl_context, CreateContext, const intptr_t *, uint32_t, const cl_device_id *,                 \
      void (*)(const char *, const void *, size_t, void *), void *, int32_t *)                     \
    X(int32_t, ReleaseContext, cl_context)                                                         \
    X(cl_command_queue, CreateCommandQueue, cl_context, cl_device_id, uint64_t, int32_t *)         \
    X(cl_program, CreateProgramWithSource, cl_context, uint32_t, const char **, const size_t *,    \
      int32_t *)                                                                                   \
    X(cl_program, CreateProgramWithBinary, cl_context, uint32_t, const cl_device_id *,             \
      const size_t *, const unsigned char **, int32_t *, int32_t *)                                \
    X(int32_t, BuildProgram, cl_program, uint32_t, const cl_device_id *, const char *,             \
      void (*)(cl_program, void *), void *)                                                        \
    X(int32_t, GetProgramBuildInfo, cl_program, cl_device_id, CL_ANSWER)                           \
    X(int32_t, GetProgramInfo, cl_program, CL_ANSWER)                                              \
    X(int32_t, ReleaseProgram, cl_program)                                                         \
    X(cl_kernel, CreateKernel, cl_program, const char *, int32_t *)                                \
    X(int32_t, GetKernelWorkGroupInfo, cl_kernel, cl_device_id, CL_ANSWER)                         \
    X(int32_t, SetKernelArg, cl_kernel, uint32_t, size_t, const void *)                            \
    X(int32_t, ReleaseKernel, cl_kernel)                                                           \
    X(cl_mem, CreateBuffer, cl_context, uint64_t, size_t, void *, int32_t *)                       \
    X(cl_mem, CreateImage, cl_context, uint64_t, const cl_image_format *, const cl_image_desc *,   \
      void *, int32_t *)                                                                           \
    X(int32_t, ReleaseMemObject, cl_mem)                                                           \
    X(int32_t, EnqueueNDRangeKernel, cl_command_queue, cl_kernel, uint32_t, const size_t *,        \
      const size_t *, const size_t *, CL_EVENTS)                                                   \
    X(int32_t, EnqueueReadBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, void *,      \
      CL_EVENTS)                                                                                   \
    X(int32_t, EnqueueWriteBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t,             \
      const void *, CL_EVENTS)                                                                     \
    X(int32_t, EnqueueReadImage, cl_command_queue, cl_mem, uint32_t, const size_t *,               \
      const size_t *, size_t, size_t, void *, CL_EVENTS)                                           \
    X(int32_t, EnqueueWriteImage, cl_command_queue, cl_mem, uint32_t, const size_t *,              \
      const size_t *, size_t, size_t, const void *, CL_EVENTS)                                     \
    X(int32_t, Finish, cl_command_queue)
// clang-format on

typedef struct {
#define CL_POINTER(result, name, ...) result (*name)(__VA_ARGS__);
    CL_FUNCTIONS(CL_POINTER)
} cl_functions;
