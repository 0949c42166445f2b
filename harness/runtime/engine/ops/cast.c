#include "ops.h"

typedef struct {
    const void *x;
    void *y;
} cast_job;

static void run_to_float(const void *job, size_t begin, size_t end) {
    const cast_job *j = job;
    for (size_t i = begin; i < end; i++) ((float *)j->y)[i] = ((const int64_t *)j->x)[i];
}

static void run_to_integer(const void *job, size_t begin, size_t end) {
    const cast_job *j = job;
    for (size_t i = begin; i < end; i++) {
        float x = ((const float *)j->x)[i];
        /* C leaves NaN and values out of range undefined. */
        ((int64_t *)j->y)[i] = x > -0x1p63f && x < 0x1p63f ? (int64_t)x : INT64_MIN;
    }
}

const void *create_cast(loader *l, const node *n) {
    (void)n;
    static const engine_dtype types[] = {ENGINE_FLOAT32, ENGINE_INT64};
    return &types[attribute_choice(l, "to", "float32 int64") == 1];
}

view lower_cast(planner *p, const void *params, const view *inputs) {
    engine_dtype to = *(const engine_dtype *)params;
    if (inputs[0].dtype == to) return inputs[0];
    view x = copy_to_row_major(p, inputs[0]), y = planner_tensor(p, to, x.shape);
    cast_job *j = planner_alloc(p, 1, sizeof *j);
    planner_bind(p, &j->x, x);
    planner_bind(p, &j->y, y);
    int64_t count = shape_count(x.shape);
    planner_step(p, to == ENGINE_FLOAT32 ? run_to_float : run_to_integer, j, count, count);
    return y;
}
