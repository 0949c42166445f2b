/* The one step that moves elements between layouts. */
#include "ops.h"
#include "walk.h"

#include <string.h>

typedef struct {
    const kernels *kernels;
    walk walk;
    char *to;
    const char *from;
    ptrdiff_t element_size;
} copy_job;

static inline void copy_line(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                             ptrdiff_t count, const ptrdiff_t size) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++)
        memcpy(to + i * to_step * size, from + i * from_step * size, size);
}

static void run_copy_vectors(const void *job, size_t begin, size_t end) {
    const copy_job *j = job;
    for (rectangle r; walk_next(&j->walk, &begin, end, &r);) {
        operand from = {(const float *)j->from + r.offsets[1], j->walk.strides[1][0],
                        j->walk.strides[1][1]};
        j->kernels->copy(from, (float *)j->to + r.offsets[0], j->walk.strides[0][1], r.rows,
                         r.columns);
    }
}

static void run_copy_elements(const void *job, size_t begin, size_t end) {
    const copy_job *j = job;
    const ptrdiff_t *to_steps = j->walk.strides[0], *from_steps = j->walk.strides[1];
    for (rectangle r; walk_next(&j->walk, &begin, end, &r);) {
        const ptrdiff_t sides[] = {r.columns, r.rows};
        int inner = r.columns < 8 && r.rows > r.columns, outer = !inner;
        for (ptrdiff_t i = 0; i < sides[outer]; i++) {
            char *to = j->to + (r.offsets[0] + i * to_steps[outer]) * j->element_size;
            const char *from = j->from + (r.offsets[1] + i * from_steps[outer]) * j->element_size;
            if (j->element_size == 4)
                copy_line(to, to_steps[inner], from, from_steps[inner], sides[inner], 4);
            else
                copy_line(to, to_steps[inner], from, from_steps[inner], sides[inner], 8);
        }
    }
}

void copy_into(planner *p, view to, view from) {
    int64_t count = shape_count(to.shape);
    if (count == 0) return;
    copy_job *j = planner_alloc(p, 1, sizeof *j);
    j->walk = walk_over((view[]){to, from}, 2);
    j->element_size = dtype_size(to.dtype);
    planner_bind(p, &j->to, to);
    planner_bind(p, &j->from, from);
    j->kernels = p->kernels;
    ptrdiff_t to_step = j->walk.strides[0][0], from_step = j->walk.strides[1][0];
    if (to.dtype == ENGINE_FLOAT32 && j->walk.dims[0] >= 8 && to_step == 1 &&
        (from_step == 0 || from_step == 1))
        planner_step(p, run_copy_vectors, j, count, count / 2);
    else
        planner_step(p, run_copy_elements, j, count, count);
}

void fill_with_zeros(planner *p, view to) {
    static const int64_t zero;
    copy_into(p, to, view_broadcast(planner_known(p, to.dtype, (shape){0}, &zero), to.shape));
}

view tensor_like(planner *p, shape s, view like) {
    int order[MAX_RANK] = {0}, inverse[MAX_RANK] = {0};
    view_memory_order(like, order);
    shape in_memory = s;
    for (int i = 0; i < s.rank; i++) {
        in_memory.dims[i] = s.dims[order[i]];
        inverse[order[i]] = i;
    }
    return view_permute(planner_tensor(p, like.dtype, in_memory), inverse);
}

view copy_to_row_major(planner *p, view x) {
    if (view_is_row_major(x)) return x;
    view y = planner_tensor(p, x.dtype, x.shape);
    copy_into(p, y, x);
    return y;
}

view copy_to_shape(planner *p, view x, shape s) {
    view y;
    if (!view_reshape(x, s, &y)) view_reshape(copy_to_row_major(p, x), s, &y);
    return y;
}

view copy_to_rows(planner *p, view x) {
    int last = x.shape.rank - 1;
    return x.strides[last] == 1 || x.shape.dims[last] == 1 ? x : copy_to_row_major(p, x);
}
