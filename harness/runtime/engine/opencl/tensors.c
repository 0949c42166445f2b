#include "tensors.h"

static int4 padded(const int64_t *values, int count, int filler) {
    int all[4];
    for (int i = 0; i < 4; i++) all[i] = i < count ? values[i] : filler;
    return (int4){all[0], all[1], all[2], all[3]};
}

int4 tensor_sizes(planner *p, shape s) {
    if (s.rank > 4 || !shape_valid(s) || shape_count(s) == 0)
        planner_reject(p, "OpenCL cannot hold a tensor of shape %s", shape_format(s).text);
    return padded(s.dims, s.rank, 1);
}

static view packed_view(planner *p, shape s, buffer *b) {
    int4 size = tensor_sizes(p, s);
    int64_t pixel = ROUND_UP(size.c, 4), row = pixel * size.w;
    return (view){ENGINE_FLOAT32, s, {row * size.h, 1, row, pixel}, 0, b};
}

static view packed_tensor(planner *p, place where, shape s) {
    int4 size = tensor_sizes(p, s);
    buffer *b = memory_buffer(p, where, size.n * size.h * size.w * DIVIDE_UP(size.c, 4));
    b->channels = size.c;
    return packed_view(p, s, b);
}

static bool is_packed(planner *p, view x) {
    view packed = packed_view(p, x.shape, NULL);
    for (int i = 0; i < x.shape.rank; i++)
        if (x.shape.dims[i] > 1 && x.strides[i] != packed.strides[i]) return false;
    /* With fewer channels than its buffer has, those past its last would not be zero. */
    return x.offset == 0 && tensor_sizes(p, x.shape).c == x.buffer->channels;
}

static void run_launch(const void *job, size_t begin, size_t end) {
    (void)begin, (void)end;
    program_launch(job);
}

static view launch_step(planner *p, launch job, view a, view b, view y) {
    if (a.buffer->place == PLACE_CPU || b.buffer->place == PLACE_CPU)
        planner_reject(p, "on OpenCL its inputs must be float32, and not empty");
    launch *j = planner_alloc(p, 1, sizeof *j);
    *j = job;
    j->place = y.buffer->place;
    j->failure = &p->plan->failure;
    arguments *to = &j->arguments;
    to->a = tensor_sizes(p, a.shape), to->a_strides = padded(a.strides, a.shape.rank, 0);
    to->b = tensor_sizes(p, b.shape), to->b_strides = padded(b.strides, b.shape.rank, 0);
    to->y = tensor_sizes(p, y.shape);
    to->a_offset = a.offset, to->b_offset = b.offset;
    if (!to->items) to->items = y.buffer->size;
    memory_bind(p, &j->a, a.buffer);
    memory_bind(p, &j->b, b.buffer);
    memory_bind(p, &j->y, y.buffer);
    planner_step(p, run_launch, j, 1, 0);
    return y;
}

static view copied(planner *p, view x, place where) {
    launch job = {.kernel = KERNEL_GATHER, .arguments.kind = GATHER_COPY};
    return launch_step(p, job, x, x, packed_tensor(p, where, x.shape));
}

static view to_packed(planner *p, view x) {
    return is_packed(p, x) ? x : copied(p, x, p->node->place);
}

/* What crosses to or from the host, and a sum that is not finished, is always float32. A kernel
 * reads and writes either kind of image, so it does the converting. */
static place with_floats(place where) {
    return where == PLACE_HALF ? PLACE_IMAGE : where;
}

view tensor_compute(planner *p, launch job, view a, const view *b, shape result) {
    bool packs = job.kernel != KERNEL_GATHER;
    if (packs) a = to_packed(p, a);
    view second = !b ? a : packs ? to_packed(p, *b) : *b;
    job.arguments.has_b = b != NULL;
    return launch_step(p, job, a, second, packed_tensor(p, p->node->place, result));
}

view tensor_accumulate(planner *p, launch job, int2 turns, view a, const view *b, shape result) {
    a = to_packed(p, a);
    view y = b ? to_packed(p, *b) : a;
    int inner = MIN(turns.w, MAX_TERMS), outer = MAX_TERMS / inner;
    for (int i = 0; i < turns.h; i += outer)
        for (int k = 0; k < turns.w; k += inner) {
            launch part = job;
            arguments *j = &part.arguments;
            j->from = (int2){i, k};
            j->to = (int2){MIN(i + outer, turns.h), MIN(k + inner, turns.w)};
            j->has_b = b || i || k;
            bool last = j->to.h == turns.h && j->to.w == turns.w;
            if (!last) j->activation = ACTIVATION_NONE, j->scale = 1, j->shift = 0;
            place where = last ? p->node->place : with_floats(p->node->place);
            y = launch_step(p, part, a, y, packed_tensor(p, where, result));
        }
    return y;
}

static view upload(planner *p, view x, place to) {
    view y = packed_tensor(p, to, x.shape);
    buffer *staging = memory_staging(p, y.buffer);
    int64_t channels = y.buffer->channels, pixel = ROUND_UP(channels, 4);
    view pixels = view_row_major(x.dtype, (shape){2, {y.buffer->size * 4 / pixel, pixel}}, staging);
    fill_with_zeros(p, view_slice(pixels, 1, channels, pixel - channels, 1));
    copy_into(p, packed_view(p, x.shape, staging), x);
    memory_write(p, y.buffer, staging);
    return y;
}

static view download(planner *p, view x) {
    place from = with_floats(x.buffer->place);
    if (from != x.buffer->place) x = copied(p, x, from);
    buffer *staging = memory_staging(p, x.buffer);
    memory_read(p, x.buffer, staging);
    x.buffer = staging;
    return x;
}

view opencl_move(planner *p, view x, place to) {
    place from = with_floats(x.buffer->place);
    if (x.dtype != ENGINE_FLOAT32) return x;
    if (shape_count(x.shape) == 0)
        return from == PLACE_CPU ? x : planner_tensor(p, x.dtype, x.shape);
    if (from == with_floats(to)) return x;
    if (from != PLACE_CPU) x = download(p, x);
    return to == PLACE_CPU ? x : upload(p, x, with_floats(to));
}
