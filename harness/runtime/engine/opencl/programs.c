/* The two programs: from their text or from a cache, to a cache, and into the queue. */
#include "programs.h"
#include "../model/cache.h"
#include "kernels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Work-groups have one size and grids stay narrow, as PoCL compiles a kernel again for each size of
 * work-group, and for a grid that is over 65535 wide. */
#define GROUP_SIZE 64
#define GRID_WIDTH 1024

typedef struct {
    const char *name, *storage_text;
    kernel_id kernel_count;
    cl_program handle; /* NULL until it is built */
    cl_kernel kernels[KERNEL_COUNT];
    size_t group_size;
    char complaint[600]; /* why it did not build */
    bool hopeless;       /* the compiler rejects it, so it is not asked again */
} program;

static program programs[] = {
    {.name = "buffer", .storage_text = BUFFER_TEXT, .kernel_count = KERNEL_COUNT},
    {.name = "image", .storage_text = IMAGE_TEXT, .kernel_count = KERNEL_SOFTMAX},
};

static const char *const KERNEL_NAMES[] = {"convolve", "pool",   "resize",
                                           "map",      "gather", "softmax"};

/* A program that is to be saved in a model's cache. */
typedef struct unsaved {
    const program *program;
    size_t entry;
    struct unsaved *next;
} unsaved;

typedef struct {
    char constants[512];
    const char *parts[4];
} text;

static void compose(const program *p, text *t) {
    *t = (text){.parts = {t->constants, ARGUMENTS_TEXT, p->storage_text, KERNELS_TEXT}};
    char *at = t->constants;
#define TELL(name) (at += sprintf(at, "#define " #name " %d\n", name))
    TELL(ACTIVATION_CLIP), TELL(ACTIVATION_LEAKY_RELU), TELL(ACTIVATION_SIGMOID);
    TELL(ACTIVATION_HARD_SIGMOID), TELL(ACTIVATION_SWISH), TELL(ACTIVATION_HARD_SWISH);
    TELL(BINARY_ADD), TELL(BINARY_SUB), TELL(BINARY_MUL), TELL(BINARY_DIV), TELL(BINARY_MAX);
    if (p->storage_text == IMAGE_TEXT) TELL(IMAGE_WIDTH);
}

static void complain(program *p, device_failure failure) {
    snprintf(p->complaint, sizeof p->complaint, "%s failed with %d", failure.call, failure.code);
    size_t size;
    if (failure.code != CL_BUILD_PROGRAM_FAILURE ||
        cl.GetProgramBuildInfo(p->handle, cl_device.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size))
        return;
    char *log = calloc(size + 1, 1);
    if (!log) return;
    cl.GetProgramBuildInfo(p->handle, cl_device.id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    if (*log) snprintf(p->complaint, sizeof p->complaint, "%s", log);
    free(log);
    for (char *at = p->complaint; (at = strpbrk(at, "\r\n"));) *at = ' ';
}

/* Builds the handle, whose creation gave `failure`, and makes its kernels; or else releases it. */
static device_failure complete(program *p, device_failure failure) {
    if (!failure.code) /* PoCL would print its warnings */
        DRIVER_CALL(&failure, BuildProgram, p->handle, 1, &cl_device.id, "-w", NULL, NULL);
    p->group_size = GROUP_SIZE;
    size_t made = 0;
    while (!failure.code && made < p->kernel_count) {
        int32_t code;
        size_t most;
        cl_kernel kernel = cl.CreateKernel(p->handle, KERNEL_NAMES[made], &code);
        if (!driver_check(&failure, "clCreateKernel", code)) break;
        p->kernels[made++] = kernel;
        if (DRIVER_CALL(&failure, GetKernelWorkGroupInfo, kernel, cl_device.id,
                        CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL))
            while (p->group_size > MAX(most, 1)) p->group_size /= 2;
    }
    if (!failure.code) return failure;
    complain(p, failure);
    while (made) cl.ReleaseKernel(p->kernels[--made]);
    if (p->handle) cl.ReleaseProgram(p->handle);
    p->handle = NULL;
    return failure;
}

static bool from_binary(program *p, const unsigned char *bytes, size_t size) {
    device_failure failure = {.call = "clCreateProgramWithBinary"};
    p->handle = cl.CreateProgramWithBinary(cl_device.context, 1, &cl_device.id, &size, &bytes, NULL,
                                           &failure.code);
    return !complete(p, failure).code;
}

static void from_text(program *p, text *t) {
    device_failure failure = {.call = "clCreateProgramWithSource"};
    p->handle = cl.CreateProgramWithSource(cl_device.context, COUNT_OF(t->parts), t->parts, NULL,
                                           &failure.code);
    p->hopeless = complete(p, failure).code == CL_BUILD_PROGRAM_FAILURE;
}

bool opencl_build(loader *l, place where) {
    model *m = l->model;
    if (place_has_images(where) && !cl_device.has_images) {
        notices_add(&m->notices, "opencl: no image support: '%s' has only buffers", cl_device.name);
        return false;
    }
    program *p = &programs[place_has_images(where)];
    for (const unsaved *u = m->unsaved; u; u = u->next)
        if (u->program == p) return true; /* for the other kind of image */

    /* The name follows the text, which may change while the runtime's version does not. */
    text t;
    compose(p, &t);
    uint32_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(t.parts); i++)
        digest = m->kernels->crc32(digest, t.parts[i], strlen(t.parts[i]));
    char name[CACHE_NAME_SIZE];
    snprintf(name, sizeof name, "opencl-%s/%08" PRIx32, p->name, digest);
    uint64_t size;
    const void *binary = cache_find(m->cache, name, &size);

    pthread_mutex_lock(&driver_lock);
    if (!p->handle && binary && !from_binary(p, binary, size)) {
        notices_add(&m->notices, "cache mismatch: the driver rejects its %s kernels: %s", p->name,
                    p->complaint);
        binary = NULL;
    }
    if (!p->handle && !p->hopeless) from_text(p, &t);
    bool built = p->handle;
    if (!built)
        notices_add(&m->notices, "opencl: the %s kernels do not compile: %s", p->name,
                    p->complaint);
    pthread_mutex_unlock(&driver_lock);

    if (built && !binary && m->cache) {
        unsaved *u = loader_alloc(l, 1, sizeof *u);
        *u = (unsaved){p, cache_add(l->scope, m->cache, name), m->unsaved};
        m->unsaved = u;
    }
    return built;
}

/* The caller frees it. NULL if the driver gives none. */
static unsigned char *binary_of(const program *p, size_t *size) {
    if (cl.GetProgramInfo(p->handle, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL) || !*size)
        return NULL;
    unsigned char *bytes = calloc(*size, 1);
    if (bytes && !cl.GetProgramInfo(p->handle, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL))
        return bytes;
    free(bytes);
    return NULL;
}

void opencl_save(const model *m, notices *said) {
    pthread_mutex_lock(&driver_lock);
    if (cache_is_unsaved(m->cache)) {
        unsigned char *binaries[COUNT_OF(programs)];
        size_t count = 0, size;
        for (const unsaved *u = m->unsaved; u; u = u->next)
            if ((binaries[count] = binary_of(u->program, &size)))
                cache_fill(m->cache, u->entry, binaries[count++], size);
            else
                notices_add(said, "opencl: the %s kernels cannot be saved", u->program->name);
        cache_save(m->cache, said);
        while (count) free(binaries[--count]);
    }
    pthread_mutex_unlock(&driver_lock);
}

void program_launch(const launch *job) {
    const program *p = &programs[place_has_images(job->place)];
    cl_kernel kernel = p->kernels[job->kernel];
    const cl_mem memory[] = {job->a, job->b, job->y, job->weights};
    size_t items = job->arguments.items, width = MIN(ROUND_UP(items, p->group_size), GRID_WIDTH);
    size_t grid[] = {width, DIVIDE_UP(items, width)}, group[] = {p->group_size, 1};

    pthread_mutex_lock(&driver_lock);
    for (uint32_t i = 0; i < COUNT_OF(memory); i++)
        DRIVER_CALL(job->failure, SetKernelArg, kernel, i, sizeof memory[i], &memory[i]);
    if (DRIVER_CALL(job->failure, SetKernelArg, kernel, COUNT_OF(memory), sizeof job->arguments,
                    &job->arguments))
        DRIVER_CALL(job->failure, EnqueueNDRangeKernel, cl_device.queue, kernel, 2, NULL, grid,
                    group, 0, NULL, NULL);
    pthread_mutex_unlock(&driver_lock);
}
