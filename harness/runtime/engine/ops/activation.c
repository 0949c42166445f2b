/* Functions of one tensor, element by element. */
#include "ops.h"

#include <math.h>

static activation read_activation(loader *l, int variant) {
    if (variant == VARIANT_RELU) return (activation){.kind = ACTIVATION_CLIP, .beta = INFINITY};
    return (activation){.kind = variant,
                        .alpha = attribute_float(l, "alpha", 0),
                        .beta = attribute_float(l, "beta", 0)};
}

activation activation_fused(loader *l) {
    const char *name = attribute_text(l, "activation", "");
    const op *fused = op_find(name);
    if (*name && (!fused || fused->lower != lower_activation))
        loader_lacks(l, "%s with a fused %s", l->node->op_name, name);
    activation f = read_activation(l, *name ? fused->variant : ACTIVATION_NONE);
    f.scale = attribute_float(l, "post_scale", 1);
    f.shift = attribute_float(l, "post_shift", 0);
    f.rescales = f.scale != 1 || f.shift != 0;
    return f;
}

const void *create_activation(loader *l, const node *n) {
    activation *f = loader_alloc(l, 1, sizeof *f);
    *f = read_activation(l, n->op->variant);
    return f;
}

typedef struct {
    const kernels *kernels;
    activation f;
    const float *x;
    float *y;
} activation_job;

static void run_activation(const void *job, size_t begin, size_t end) {
    const activation_job *j = job;
    j->kernels->activate(j->f, j->x + begin, j->y + begin, end - begin);
}

void activation_step(planner *p, activation f, view x, view y) {
    activation_job *j = planner_alloc(p, 1, sizeof *j);
    *j = (activation_job){.kernels = p->kernels, .f = f};
    planner_bind(p, &j->x, x);
    planner_bind(p, &j->y, y);
    planner_step(p, run_activation, j, shape_count(y.shape), shape_count(y.shape));
}

view lower_activation(planner *p, const void *params, const view *inputs) {
    view x = inputs[0], y = tensor_like(p, x.shape, x);
    int order[MAX_RANK];
    view_memory_order(x, order);
    if (!view_is_row_major(view_permute(x, order))) {
        copy_into(p, y, x);
        x = y;
    }
    activation_step(p, *(const activation *)params, x, y);
    return y;
}
