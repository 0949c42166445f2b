#include "gemm.h"

typedef struct {
    gemm_weights weights; /* no data unless `b` is a constant matrix */
    activation activation;
} matmul_params;

const void *create_matmul(loader *l, const node *n) {
    (void)n;
    matmul_params *m = loader_alloc(l, 1, sizeof *m);
    m->activation = activation_fused(l);
    constant *b = weights_find(l, 1);
    if (!b || b->is.shape.rank != 2) return m;

    weights_take(l, 1, 2);
    size_t depth = b->is.shape.dims[0], columns = b->is.shape.dims[1];
    gemm_weights *w = &m->weights;
    *w = gemm_lay_out(l, 1, depth, columns);
    size_t *row = weights_workspace(l, depth + columns, sizeof *row), *column = row + depth;
    for (size_t k = 0; k < depth; k++) row[k] = k * w->row_step;
    for (size_t j = 0; j < columns; j++) column[j] = gemm_column_offset(w, 0, j);
    w->data = weights_scatter(l, b, (scattering){row, column, columns, gemm_count(w)});
    gemm_read_bias(l, w, columns);
    return m;
}

/* `a` is [groups, rows, depth]. Returns [groups, rows, columns]. */
static view multiply(planner *p, gemm g, view a) {
    a = copy_to_rows(p, a);
    int64_t groups = a.shape.dims[0], rows = a.shape.dims[1];
    view_reshape(view_slice(a, 2, 0, 1, 1), (shape){4, {groups, 1, 1, rows}}, &g.a);
    g.c = planner_tensor(p, ENGINE_FLOAT32, (shape){3, {groups, rows, g.weights.columns}});
    gemm_step(p, &g);
    return g.c;
}

static _Noreturn void reject(planner *p, shape a, shape b) {
    planner_reject(p, "cannot multiply %s by %s", shape_format(a).text, shape_format(b).text);
}

static view multiply_by_constant(planner *p, const matmul_params *m, view a) {
    shape s = a.shape;
    int64_t depth = m->weights.depth, columns = m->weights.columns;
    if (s.rank < 2 || s.dims[s.rank - 1] != depth) reject(p, s, (shape){2, {depth, columns}});
    a = copy_to_shape(p, a, (shape){3, {1, shape_count(s) / depth, depth}});
    view c = multiply(p, (gemm){.weights = m->weights, .activation = m->activation}, a);
    s.dims[s.rank - 1] = columns;
    return copy_to_shape(p, c, s);
}

/* `batch`, followed by the two axes of a matrix. */
static shape matrices(planner *p, shape batch, int64_t rows, int64_t columns) {
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    if (!shape_valid(batch)) planner_reject(p, "%s is too large", shape_format(batch).text);
    return batch;
}

/* A row-major copy of `x`, whose last axis is padded with zeros to whole vectors. */
static view padded_copy(planner *p, view x) {
    int last = x.shape.rank - 1;
    int64_t columns = x.shape.dims[last];
    shape s = x.shape;
    s.dims[last] = ROUND_UP(columns, (int64_t)p->kernels->lanes);
    view y = planner_tensor(p, ENGINE_FLOAT32, s);
    copy_into(p, view_slice(y, last, 0, columns, 1), x);
    fill_with_zeros(p, view_slice(y, last, columns, s.dims[last] - columns, 1));
    return y;
}

view lower_matmul(planner *p, const void *params, const view *inputs) {
    const matmul_params *m = params;
    view a = inputs[0], b = inputs[1];
    if (m->weights.data) return multiply_by_constant(p, m, a);

    shape a_batch = a.shape, b_batch = b.shape, batch;
    a_batch.rank -= 2;
    b_batch.rank -= 2;
    if (a_batch.rank < 0 || b_batch.rank < 0 || !shape_broadcast(a_batch, b_batch, &batch))
        reject(p, a.shape, b.shape);
    int64_t rows = a.shape.dims[a_batch.rank], depth = a.shape.dims[a_batch.rank + 1];
    int64_t columns = b.shape.dims[b_batch.rank + 1];
    if (b.shape.dims[b_batch.rank] != depth) reject(p, a.shape, b.shape);

    a = view_broadcast(a, matrices(p, batch, rows, depth));
    b = padded_copy(p, view_broadcast(b, matrices(p, batch, depth, columns)));
    int64_t groups = shape_count(batch), padded = b.shape.dims[batch.rank + 1];
    size_t panel = gemm_panel_width(p->kernels, columns);
    gemm g = {.b = &b, .activation = m->activation};
    g.weights = (gemm_weights){
        .groups = groups,
        .depth = depth,
        .columns = columns,
        .panel = panel,
        .row_step = padded,
        .panel_step = panel,
        .group_step = depth * padded,
        .bias = planner_alloc(p, padded, sizeof(float)),
    };
    view bias;
    if (p->node->input_count > 2) {
        if (!shape_equal(inputs[2].shape, (shape){1, {columns}}))
            planner_reject(p, "its bias has the shape %s", shape_format(inputs[2].shape).text);
        bias = padded_copy(p, inputs[2]);
        g.bias = &bias;
    }
    view c = multiply(p, g, copy_to_shape(p, a, (shape){3, {groups, rows, depth}}));
    return copy_to_shape(p, c, matrices(p, batch, rows, columns));
}
