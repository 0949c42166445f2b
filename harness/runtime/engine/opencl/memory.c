#include "memory.h"
#include "arguments.h"

#include <inttypes.h>

/* One memory object. In a plan, buffers that are never alive together share it. */
typedef struct allocation {
    cl_mem handle;
    place place;
    uint64_t texels;
    size_t first_step; /* of all that share it */
    struct allocation *next;
} allocation;

static void require_success(scope *s, const char *call, int32_t code) {
    engine_error error;
    engine_status status = opencl_status((device_failure){call, code}, &error);
    if (status != ENGINE_OK) scope_fail(s, status, "%s", error.message);
}

static void require_room(scope *s, const node *n, uint64_t texels, uint64_t most) {
    most = MIN(most, cl_device.most_bytes / TEXEL_BYTES / IMAGE_WIDTH * IMAGE_WIDTH);
    if (texels > most)
        scope_fail(s, ENGINE_OUT_OF_MEMORY,
                   "out of memory: opencl: %s '%s' needs a tensor of %" PRIu64
                   " elements, and the device's largest has %" PRIu64,
                   n->op_name, n->name, 4 * texels, 4 * most);
}

cl_mem memory_constant(loader *l, const float *texels, uint64_t count) {
    require_room(l->scope, l->node, count, INT32_MAX);
    allocation *a = loader_alloc(l, 1, sizeof *a);
    a->next = l->model->allocations;
    l->model->allocations = a;
    int32_t code;
    a->handle = cl.CreateBuffer(cl_device.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                count * TEXEL_BYTES, (void *)texels, &code);
    require_success(l->scope, "clCreateBuffer", code);
    return a->handle;
}

buffer *memory_buffer(planner *p, place where, uint64_t texels) {
    uint64_t in_an_image = (uint64_t)MIN(cl_device.most_image_rows, MAX_TEXELS) * IMAGE_WIDTH;
    require_room(p->scope, p->node, texels,
                 place_has_images(where) ? MIN(in_an_image, MAX_TEXELS) : MAX_TEXELS);
    buffer *b = planner_alloc(p, 1, sizeof *b);
    *b =
        (buffer){.place = where, .size = texels, .first_step = SIZE_MAX, .next = p->device_buffers};
    return p->device_buffers = b;
}

void memory_bind(planner *p, cl_mem *handle, buffer *b) {
    planner_bind(p, handle, (view){.buffer = b});
}

/* The part of an image that so many texels take. */
static size_t width_of(uint64_t texels) {
    return MIN(texels, IMAGE_WIDTH);
}

static size_t height_of(uint64_t texels) {
    return DIVIDE_UP(texels, IMAGE_WIDTH);
}

static void create(scope *s, allocation *a) {
    int32_t code;
    if (a->place == PLACE_BUFFER) {
        a->handle = cl.CreateBuffer(cl_device.context, CL_MEM_READ_WRITE, a->texels * TEXEL_BYTES,
                                    NULL, &code);
        require_success(s, "clCreateBuffer", code);
        return;
    }
    /* Every device with images must have these two formats. */
    cl_image_format format = {CL_RGBA, a->place == PLACE_HALF ? CL_HALF_FLOAT : CL_FLOAT};
    /* Never narrower, as Mesa compiles a kernel again for each kind of width. */
    cl_image_desc size = {
        .type = CL_MEM_OBJECT_IMAGE2D, .width = IMAGE_WIDTH, .height = height_of(a->texels)};
    a->handle = cl.CreateImage(cl_device.context, CL_MEM_READ_WRITE, &format, &size, NULL, &code);
    require_success(s, "clCreateImage", code);
}

/* Buffers come latest first. Each takes an allocation that is not needed until it has ended. */
static allocation *share(planner *p, const buffer *b) {
    allocation **slot = &p->plan->allocations;
    while (*slot && ((*slot)->place != b->place || (*slot)->first_step <= b->last_step))
        slot = &(*slot)->next;
    allocation *a = *slot ? *slot : (*slot = planner_alloc(p, 1, sizeof *a));
    a->place = b->place;
    a->texels = MAX(a->texels, b->size);
    a->first_step = b->first_step;
    return a;
}

void opencl_allocate(planner *p) {
    for (buffer *b = p->device_buffers; b; b = b->next) b->allocation = share(p, b);
    for (allocation *a = p->plan->allocations; a; a = a->next) create(p->scope, a);
    for (buffer *b = p->device_buffers; b; b = b->next) b->data = (char *)b->allocation->handle;
}

void opencl_release(allocation *list) {
    for (; list; list = list->next)
        if (list->handle) cl.ReleaseMemObject(list->handle);
}

buffer *memory_staging(planner *p, const buffer *on_device) {
    int64_t texels = width_of(on_device->size) * height_of(on_device->size);
    return planner_tensor(p, ENGINE_FLOAT32, (shape){2, {texels, 4}}).buffer;
}

typedef struct {
    bool writes, image;
    uint64_t texels;
    cl_mem handle;
    float *staging;
    device_failure *failure;
} transfer;

/* A write waits too, because the next step may use the staging memory for something else. */
static void run_transfer(const void *job, size_t begin, size_t end) {
    (void)begin, (void)end;
    const transfer *t = job;
    const size_t origin[3] = {0}, area[] = {width_of(t->texels), height_of(t->texels), 1};
#define TRANSFER(name, ...)                                                                        \
    DRIVER_CALL(t->failure, name, cl_device.queue, t->handle, CL_TRUE, __VA_ARGS__, t->staging, 0, \
                NULL, NULL)
    if (t->image && t->writes) TRANSFER(EnqueueWriteImage, origin, area, 0, 0);
    if (t->image && !t->writes) TRANSFER(EnqueueReadImage, origin, area, 0, 0);
    if (!t->image && t->writes) TRANSFER(EnqueueWriteBuffer, 0, t->texels * TEXEL_BYTES);
    if (!t->image && !t->writes) TRANSFER(EnqueueReadBuffer, 0, t->texels * TEXEL_BYTES);
}

static void transfer_step(planner *p, bool writes, buffer *on_device, buffer *staging) {
    transfer *t = planner_alloc(p, 1, sizeof *t);
    *t = (transfer){.writes = writes,
                    .image = place_has_images(on_device->place),
                    .texels = on_device->size,
                    .failure = &p->plan->failure};
    memory_bind(p, &t->handle, on_device);
    planner_bind(p, &t->staging, (view){.buffer = staging});
    planner_step(p, run_transfer, t, 1, 0);
}

void memory_write(planner *p, buffer *on_device, buffer *staging) {
    transfer_step(p, true, on_device, staging);
}

void memory_read(planner *p, buffer *on_device, buffer *staging) {
    transfer_step(p, false, on_device, staging);
}
