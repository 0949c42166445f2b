/* Operators that rearrange elements. Most make only a new view. */
#include "ops.h"

void require_axis(planner *p, view x, int axis) {
    if (axis >= x.shape.rank)
        planner_reject(p, "%s has no axis %d", shape_format(x.shape).text, axis);
}

const void *create_axis(loader *l, const node *n) {
    (void)n;
    int *axis = loader_alloc(l, 1, sizeof *axis);
    *axis = attribute_int(l, "axis", 0, 0, MAX_RANK - 1);
    return axis;
}

view lower_identity(planner *p, const void *params, const view *inputs) {
    (void)p, (void)params;
    return inputs[0];
}

view lower_shape(planner *p, const void *params, const view *inputs) {
    (void)params;
    shape *s = planner_alloc(p, 1, sizeof *s);
    *s = inputs[0].shape;
    return planner_known(p, ENGINE_INT64, (shape){1, {s->rank}}, s->dims);
}

static shape sizes_in(planner *p, view sizes) {
    if (sizes.shape.rank != 1 || sizes.shape.dims[0] > MAX_RANK)
        planner_reject(p, "its shape input has the shape %s", shape_format(sizes.shape).text);
    shape s = {.rank = sizes.shape.dims[0]};
    for (int i = 0; i < s.rank; i++) s.dims[i] = planner_integer(p, sizes, i);
    return s;
}

shape reshape_shape(planner *p, const view *inputs) {
    shape from = inputs[0].shape, asked = sizes_in(p, inputs[1]), to = asked;
    int open_axis = -1;
    for (int i = 0; i < to.rank; i++) {
        if (to.dims[i] == 0 && i < from.rank) to.dims[i] = from.dims[i];
        if (to.dims[i] == -1 && open_axis < 0) to.dims[open_axis = i] = 1;
    }
    if (open_axis >= 0 && shape_valid(to) && shape_count(to) > 0)
        to.dims[open_axis] = shape_count(from) / shape_count(to);
    if (!shape_valid(to) || shape_count(to) != shape_count(from))
        planner_reject(p, "cannot reshape %s to %s", shape_format(from).text,
                       shape_format(asked).text);
    return to;
}

view lower_reshape(planner *p, const void *params, const view *inputs) {
    (void)params;
    view x = inputs[0], y, target;
    shape s = reshape_shape(p, inputs);
    if (view_reshape(x, s, &y)) return y;
    /* What was a channels-last image stays one, as the next convolution would like. */
    if (s.rank == 4 && x.strides[x.shape.rank - 1] != 1) {
        shape pixels = {4, {s.dims[0], s.dims[2], s.dims[3], s.dims[1]}};
        y = view_move_axis(view_row_major(x.dtype, pixels, NULL), 3, 1);
        if (view_reshape(y, x.shape, &target)) {
            y.buffer = target.buffer = planner_tensor(p, x.dtype, pixels).buffer;
            copy_into(p, target, x);
            return y;
        }
    }
    return copy_to_shape(p, x, s);
}

view lower_expand(planner *p, const void *params, const view *inputs) {
    (void)params;
    view x = inputs[0];
    shape asked = sizes_in(p, inputs[1]), s;
    if (!shape_valid(asked) || !shape_broadcast(x.shape, asked, &s) || !shape_valid(s))
        planner_reject(p, "cannot broadcast %s and %s", shape_format(x.shape).text,
                       shape_format(asked).text);
    /* A copy, so that no other operator meets elements that overlap. */
    return copy_to_row_major(p, view_broadcast(x, s));
}

typedef struct {
    int rank, order[MAX_RANK];
} transpose_params;

const void *create_transpose(loader *l, const node *n) {
    (void)n;
    transpose_params *t = loader_alloc(l, 1, sizeof *t);
    t->rank = attribute_axes(l, "perm", t->order);
    for (int i = 0; i < t->rank; i++)
        if (t->order[i] >= t->rank) loader_corrupt(l, "perm is not a permutation");
    return t;
}

view lower_transpose(planner *p, const void *params, const view *inputs) {
    const transpose_params *t = params;
    if (inputs[0].shape.rank != t->rank)
        planner_reject(p, "%s is not of rank %d", shape_format(inputs[0].shape).text, t->rank);
    return view_permute(inputs[0], t->order);
}

shape concat_shape(planner *p, const view *inputs, int axis) {
    require_axis(p, inputs[0], axis);
    shape joined = inputs[0].shape;
    joined.dims[axis] = 0;
    for (const view *x = inputs; x < inputs + p->node->input_count; x++) {
        shape rest = x->shape;
        rest.dims[axis] = joined.dims[axis];
        if (x->dtype != inputs[0].dtype || !shape_equal(rest, joined))
            planner_reject(p, "cannot join %s and %s on axis %d",
                           shape_format(inputs[0].shape).text, shape_format(x->shape).text, axis);
        joined.dims[axis] += x->shape.dims[axis];
    }
    if (!shape_valid(joined)) planner_reject(p, "%s is too large", shape_format(joined).text);
    return joined;
}

view lower_concat(planner *p, const void *params, const view *inputs) {
    int axis = *(const int *)params;
    shape joined = concat_shape(p, inputs, axis);
    view largest = inputs[0];
    for (const view *x = inputs; x < inputs + p->node->input_count; x++)
        if (x->shape.dims[axis] > largest.shape.dims[axis]) largest = *x;
    view y = tensor_like(p, joined, largest);
    int64_t start = 0;
    for (const view *x = inputs; x < inputs + p->node->input_count; x++) {
        copy_into(p, view_slice(y, axis, start, x->shape.dims[axis], 1), *x);
        start += x->shape.dims[axis];
    }
    return y;
}

typedef struct {
    int axis;
    int64_t step;
} slice_params;

const void *create_slice(loader *l, const node *n) {
    (void)n;
    slice_params *s = loader_alloc(l, 1, sizeof *s);
    s->axis = attribute_int(l, "axis", 0, 0, MAX_RANK - 1);
    s->step = attribute_int(l, "step", 1, INT32_MIN, INT32_MAX);
    if (s->step == 0) loader_corrupt(l, "step is 0");
    return s;
}

/* As Python bounds a slice: going backwards, -1 stands for "before the first". */
static int64_t bounded(int64_t index, int64_t size, bool backwards) {
    if (index < 0) index += size;
    return MAX(-(int64_t)backwards, MIN(index, size - backwards));
}

view lower_slice(planner *p, const void *params, const view *inputs) {
    const slice_params *s = params;
    require_axis(p, inputs[0], s->axis);
    int64_t size = inputs[0].shape.dims[s->axis];
    bool backwards = s->step < 0;
    int64_t start = bounded(planner_integer(p, inputs[1], 0), size, backwards);
    int64_t end = bounded(planner_integer(p, inputs[2], 0), size, backwards);
    int64_t count = backwards ? DIVIDE_UP(start - end, -s->step) : DIVIDE_UP(end - start, s->step);
    return view_slice(inputs[0], s->axis, start, MAX(count, 0), s->step);
}
