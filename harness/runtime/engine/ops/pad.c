/* A border round a tensor, made of copies. */
#include "ops.h"

typedef enum { MODE_CONSTANT, MODE_REFLECT, MODE_EDGE } border_mode;

typedef struct {
    int rank, before[MAX_RANK], after[MAX_RANK];
    border_mode mode;
    float value;
} pad_params;

const void *create_pad(loader *l, const node *n) {
    (void)n;
    pad_params *pad = loader_alloc(l, 1, sizeof *pad);
    pad->rank = attribute_length(l, "before", MAX_RANK);
    attribute_ints(l, "before", pad->before, pad->rank, 0, INT32_MAX);
    attribute_ints(l, "after", pad->after, pad->rank, 0, INT32_MAX);
    int mode = attribute_choice(l, "mode", "constant reflect edge");
    pad->mode = mode < 0 ? MODE_CONSTANT : mode;
    pad->value = attribute_float(l, "value", 0);
    return pad;
}

/* Fills the `count` positions next to position `edge` of `y`, going in `direction`, 1 or -1. */
static void fill_border(planner *p, const pad_params *pad, view y, int axis, int64_t edge,
                        int64_t count, int direction) {
    if (count == 0) return;
    view border = view_slice(y, axis, direction > 0 ? edge + 1 : edge - count, count, 1), from;
    if (pad->mode == MODE_CONSTANT)
        from = planner_known(p, ENGINE_FLOAT32, (shape){0}, &pad->value);
    else if (pad->mode == MODE_EDGE)
        from = view_slice(y, axis, edge, 1, 1);
    else
        from = view_slice(y, axis, direction > 0 ? edge - 1 : edge + count, count, -1);
    copy_into(p, border, view_broadcast(from, border.shape));
}

view lower_pad(planner *p, const void *params, const view *inputs) {
    const pad_params *pad = params;
    view x = inputs[0];
    shape s = x.shape;
    if (s.rank != pad->rank)
        planner_reject(p, "%s is not of rank %d", shape_format(s).text, pad->rank);
    for (int i = 0; i < s.rank; i++) {
        if (pad->mode == MODE_REFLECT && MAX(pad->before[i], pad->after[i]) >= s.dims[i])
            planner_reject(p, "%s is too small to be reflected", shape_format(x.shape).text);
        s.dims[i] += (int64_t)pad->before[i] + pad->after[i];
    }
    /* filled[i] is the part that has its border on the axes from i on. */
    view filled[MAX_RANK + 1] = {tensor_like(p, s, x)};
    for (int i = 0; i < s.rank; i++)
        filled[i + 1] = view_slice(filled[i], i, pad->before[i], x.shape.dims[i], 1);
    copy_into(p, filled[s.rank], x);
    for (int i = s.rank - 1; i >= 0; i--) {
        fill_border(p, pad, filled[i], i, pad->before[i], pad->before[i], -1);
        fill_border(p, pad, filled[i], i, pad->before[i] + x.shape.dims[i] - 1, pad->after[i], 1);
    }
    return filled[0];
}
