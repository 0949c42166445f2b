/* A concatenation and a channel shuffle in one pass. */
#include "ops.h"
#include "walk.h"

typedef struct {
    const kernels *kernels;
    walk walk; /* over the even channels of y, a and b */
    float *y;
    const float *a, *b;
} zip_job;

static void run_zip(const void *job, size_t begin, size_t end) {
    const zip_job *j = job;
    for (rectangle r; walk_next(&j->walk, &begin, end, &r);) {
        operand a = {j->a + r.offsets[1], 1, j->walk.strides[1][1]};
        operand b = {j->b + r.offsets[2], 1, j->walk.strides[2][1]};
        j->kernels->zip(a, b, j->y + r.offsets[0], r.rows, r.columns);
    }
}

shape interleave_shape(planner *p, const view *inputs) {
    require_axis(p, inputs[0], 1);
    for (uint32_t i = 1; i < p->node->input_count; i++)
        if (!shape_equal(inputs[i].shape, inputs[0].shape))
            planner_reject(p, "its inputs %s and %s differ", shape_format(inputs[0].shape).text,
                           shape_format(inputs[i].shape).text);
    shape s = inputs[0].shape;
    s.dims[1] *= p->node->input_count;
    return s;
}

view lower_interleave(planner *p, const void *params, const view *inputs) {
    (void)params;
    int64_t parts = p->node->input_count, channels = inputs[0].shape.dims[1];
    shape s = interleave_shape(p, inputs);
    view y = tensor_like(p, s, inputs[0]);

    if (parts == 2 && y.strides[1] == 1) {
        walk w = walk_over((view[]){view_slice(y, 1, 0, channels, 2), inputs[0], inputs[1]}, 3);
        if (channels > 1 && w.strides[1][0] == 1 && w.strides[2][0] == 1) {
            zip_job *j = planner_alloc(p, 1, sizeof *j);
            *j = (zip_job){.kernels = p->kernels, .walk = w};
            planner_bind(p, &j->y, y);
            planner_bind(p, &j->a, inputs[0]);
            planner_bind(p, &j->b, inputs[1]);
            planner_step(p, run_zip, j, shape_count(s) / 2, shape_count(s) / 2);
            return y;
        }
    }
    for (int64_t i = 0; i < parts; i++)
        copy_into(p, view_slice(y, 1, i, channels, parts), inputs[i]);
    return y;
}
