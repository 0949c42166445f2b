#include "gemm.h"

/* A block of rows meets every panel in turn, so it should stay in the second-level cache. */
#define BLOCK_BYTES (256 * 1024)
#define MAX_BLOCK_ROWS 240
#define TILE_ROWS 24 /* a multiple of the height of every kernel's tile */

size_t gemm_panel_width(const kernels *k, size_t columns) {
    /* A last panel of one vector is slow, so use panels of two where those leave none. */
    size_t vectors = DIVIDE_UP(columns, k->lanes);
    return k->lanes * (vectors % 6 == 4 ? 2 : MIN(vectors, PANEL_VECTORS));
}

gemm_weights gemm_lay_out(loader *l, size_t groups, size_t depth, size_t columns) {
    return gemm_lay_out_panels(l, groups, depth, columns,
                               gemm_panel_width(l->model->kernels, columns));
}

gemm_weights gemm_lay_out_panels(loader *l, size_t groups, size_t depth, size_t columns,
                                 size_t panel) {
    size_t padded = ROUND_UP(columns, panel);
    return (gemm_weights){
        .groups = groups,
        .depth = depth,
        .columns = columns,
        .panel = panel,
        .row_step = panel,
        .panel_step = depth * panel,
        .group_step = depth * padded,
        .bias_group_step = padded,
        .bias = loader_alloc(l, (uint64_t)groups * padded, sizeof(float)),
    };
}

uint64_t gemm_count(const gemm_weights *w) {
    return (uint64_t)w->groups * w->depth * w->bias_group_step;
}

size_t gemm_column_offset(const gemm_weights *w, size_t group, size_t column) {
    return group * w->group_step + column / w->panel * w->panel_step + column % w->panel;
}

void gemm_read_bias(loader *l, gemm_weights *w, size_t count) {
    if (l->node->input_count < 3) return;
    const float *bias = weights_vector(l, 2, count);
    for (size_t i = 0; i < w->groups * w->columns; i++)
        w->bias[i / w->columns * w->bias_group_step + i % w->columns] = bias[i % count];
}

typedef struct {
    void (*multiply)(const gemm_block *block);
    gemm_weights weights;
    gemm_block block; /* with what all blocks have in common */
    const float *a, *residual;
    float *c;
    size_t rows, block_rows, blocks, panels;
    size_t a_dims[4];
    ptrdiff_t a_steps[4], c_group_step;
} gemm_job;

static void find_rows(const gemm_job *j, size_t group, size_t first, size_t count,
                      const float **rows) {
    size_t x = first % j->a_dims[3], line = first / j->a_dims[3];
    for (size_t i = 0; i < count; x = 0, line++) {
        const float *start = j->a + ((ptrdiff_t)group * j->a_steps[0] +
                                     (ptrdiff_t)(line / j->a_dims[2]) * j->a_steps[1] +
                                     (ptrdiff_t)(line % j->a_dims[2]) * j->a_steps[2]);
        for (; x < j->a_dims[3] && i < count; x++) rows[i++] = start + (ptrdiff_t)x * j->a_steps[3];
    }
}

/* An item is one panel of one block of rows of one group. */
static void run_gemm(const void *job, size_t begin, size_t end) {
    const gemm_job *j = job;
    const gemm_weights *w = &j->weights;
    const float *rows[MAX_BLOCK_ROWS];
    gemm_block block = j->block;
    block.a = rows;
    for (size_t item = begin; item < end;) {
        size_t group = item / j->panels / j->blocks;
        size_t first = item / j->panels % j->blocks * j->block_rows;
        block.rows = MIN(j->block_rows, j->rows - first);
        find_rows(j, group, first, block.rows, rows);
        for (size_t panel = item % j->panels; panel < j->panels && item < end; panel++, item++) {
            size_t column = panel * w->panel;
            block.columns = MIN(w->panel, w->columns - column);
            block.b = w->data + group * w->group_step + panel * w->panel_step;
            block.bias = w->bias + group * w->bias_group_step + column;
            size_t corner = group * j->c_group_step + first * block.c_step + column;
            block.c = j->c + corner;
            if (j->residual) block.residual = j->residual + corner;
            if (w->scales) block.scales = w->scales + column;
            j->multiply(&block);
        }
    }
}

static size_t rows_per_block(size_t rows, const gemm_weights *w, size_t threads) {
    size_t most = BLOCK_BYTES / sizeof(float) / w->depth / TILE_ROWS * TILE_ROWS;
    most = MAX(2 * TILE_ROWS, MIN(most, MAX_BLOCK_ROWS));
    size_t blocks = DIVIDE_UP(rows, most);
    /* A thread with rows of its own finds them in its cache in the next layer, but it must read
     * all the weights. That pays unless the rows are few beside the columns. */
    if (blocks < threads && rows >= threads * MAX(16, w->columns / 32))
        return ROUND_UP(DIVIDE_UP(rows, threads), 4);
    return ROUND_UP(DIVIDE_UP(rows, blocks), TILE_ROWS);
}

void gemm_step(planner *p, const gemm *g) {
    static const ptrdiff_t one_tap;
    const gemm_weights *w = &g->weights;
    size_t tap_count = g->taps ? g->tap_count : 1;
    bool fused = g->activation.kind <= LAST_FUSED_ACTIVATION;

    gemm_job *j = planner_alloc(p, 1, sizeof *j);
    const kernels *k = p->kernels;
    j->multiply = !w->scales ? k->gemm : w->bounded ? k->gemm_int8_bounded : k->gemm_int8;
    j->weights = *w;
    j->block = (gemm_block){
        .depth = w->depth / tap_count,
        .taps = g->taps ? g->taps : &one_tap,
        .tap_count = tap_count,
        .b_step = w->row_step,
        .c_step = g->c.strides[1],
        .activation = g->activation,
    };
    j->rows = g->c.shape.dims[1];
    j->block_rows = rows_per_block(j->rows, w, p->threads);
    j->blocks = DIVIDE_UP(j->rows, j->block_rows);
    j->panels = DIVIDE_UP(w->columns, w->panel);
    j->c_group_step = g->c.strides[0];
    for (int i = 0; i < 4; i++) {
        j->a_dims[i] = g->a.shape.dims[i];
        j->a_steps[i] = g->a.strides[i];
    }
    planner_bind(p, &j->a, g->a);
    planner_bind(p, &j->c, g->c);
    if (g->residual) planner_bind(p, &j->residual, *g->residual);
    if (g->b) planner_bind(p, &j->weights.data, *g->b);
    if (g->bias) planner_bind(p, &j->weights.bias, *g->bias);
    planner_step(p, run_gemm, j, w->groups * j->blocks * j->panels,
                 (uint64_t)shape_count(g->c.shape) * w->depth / p->kernels->lanes);
    if (!fused) activation_step(p, g->activation, g->c, g->c);
}
