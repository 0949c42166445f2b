#include "image.h"

#include <inttypes.h>

window window_read(loader *l) {
    window w = {.kernel = {1, 1}, .strides = {1, 1}, .dilations = {1, 1}};
    attribute_ints(l, "strides", w.strides, 2, 1, MAX_WINDOW);
    attribute_ints(l, "dilations", w.dilations, 2, 1, MAX_WINDOW);
    attribute_ints(l, "pads", w.pads, 4, 0, MAX_WINDOW);
    w.pad_mode = attribute_choice(l, "auto_pad", "same_upper same_lower");
    w.ceil_mode = attribute_int(l, "ceil_mode", 0, 0, 1);
    return w;
}

int64_t window_span(const window *w, int axis) {
    return (int64_t)(w->kernel[axis] - 1) * w->dilations[axis] + 1;
}

shape window_fit(planner *p, window *w, shape x, int64_t channels) {
    shape y = x;
    y.dims[AXIS_C] = channels;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = x.dims[AXIS_H + axis], span = window_span(w, axis);
        int64_t stride = w->strides[axis];
        int *before = &w->pads[axis], *after = &w->pads[axis + 2];
        if (w->pad_mode != PAD_AS_GIVEN) {
            int64_t total = MAX(0, ROUND_UP(size, stride) - stride + span - size);
            if (total > MAX_WINDOW) planner_reject(p, "it would need too much padding");
            *before = (total + (w->pad_mode == PAD_SAME_LOWER)) / 2;
            *after = total - *before;
        }
        int64_t room = size + *before + *after - span;
        int64_t count = (room + stride) / stride;
        if (w->ceil_mode && room > -stride && room % stride && count * stride < size + *before)
            count++;
        if (count < 1)
            planner_reject(p, "its window of %" PRId64 " does not fit in %" PRId64 " pixels", span,
                           size);
        y.dims[AXIS_H + axis] = count;
    }
    return y;
}

view image_from_graph(planner *p, view x, int64_t channels) {
    if (x.shape.rank != 4) planner_reject(p, "%s is not an image", shape_format(x.shape).text);
    if (channels && x.shape.dims[1] != channels)
        planner_reject(p, "%s does not have %" PRId64 " channels", shape_format(x.shape).text,
                       channels);
    return view_move_axis(x, 1, AXIS_C);
}

view image_to_graph(view y) {
    return view_move_axis(y, AXIS_C, 1);
}
