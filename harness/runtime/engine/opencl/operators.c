/* The operators that have a kernel, and all of them but the convolutions. */
#include "operators.h"

void device_lacks(loader *l, const char *detail) {
    loader_lacks(l, "%s%s on %s", l->node->op_name, detail, place_name(l->node->place));
}

arguments device_activation(loader *l, activation f) {
    switch (f.kind) {
    case ACTIVATION_NONE:
    case ACTIVATION_CLIP:
    case ACTIVATION_LEAKY_RELU:
    case ACTIVATION_HARD_SIGMOID:
    case ACTIVATION_HARD_SWISH:
    case ACTIVATION_SIGMOID:
    case ACTIVATION_SWISH:
        return (arguments){.activation = f.kind,
                           .alpha = f.alpha,
                           .beta = f.beta,
                           .scale = f.scale,
                           .shift = f.shift};
    default: device_lacks(l, " with this activation");
    }
}

void device_window(arguments *a, window w) {
    a->taps = (int2){w.kernel[0], w.kernel[1]};
    a->strides = (int2){w.strides[0], w.strides[1]};
    a->dilations = (int2){w.dilations[0], w.dilations[1]};
    a->pads_before = (int2){w.pads[0], w.pads[1]};
    a->pads_after = (int2){w.pads[2], w.pads[3]};
}

shape device_shape(shape s) {
    return image_to_graph((view){.shape = s}).shape;
}

static const void *create_map(loader *l, const node *n) {
    launch *job = loader_alloc(l, 1, sizeof *job);
    job->kernel = KERNEL_MAP;
    job->arguments = device_activation(l, *(const activation *)create_activation(l, n));
    return job;
}

static view map(planner *p, const void *params, const view *inputs) {
    return tensor_compute(p, *(const launch *)params, inputs[0], NULL, inputs[0].shape);
}

/* With ones before its axes, as broadcasting sees it. */
static view with_rank(view x, int rank) {
    shape s = {.rank = rank};
    for (int i = 0, own = x.shape.rank - rank; i < rank; i++, own++)
        s.dims[i] = own < 0 ? 1 : x.shape.dims[own];
    return view_broadcast(x, s);
}

static view binary(planner *p, const void *params, const view *inputs) {
    shape s = binary_shape(p, inputs);
    view b = with_rank(inputs[1], s.rank);
    launch job = {.kernel = KERNEL_MAP, .arguments.kind = *(const int *)params};
    return tensor_compute(p, job, with_rank(inputs[0], s.rank), &b, s);
}

static view pool_step(planner *p, int kind, window w, view x) {
    shape s = image_from_graph(p, x, 0).shape;
    s = window_fit(p, &w, s, s.dims[AXIS_C]);
    launch job = {.kernel = KERNEL_POOL, .arguments.kind = kind};
    device_window(&job.arguments, w);
    return tensor_accumulate(p, job, job.arguments.taps, x, NULL, device_shape(s));
}

static view pooling(planner *p, const void *params, const view *inputs) {
    const pool_params *given = params;
    int mean = given->count_padding ? POOL_MEAN_WITH_PADDING : POOL_MEAN;
    return pool_step(p, given->average ? mean : POOL_MAX, given->window, inputs[0]);
}

static const void *create_global_pool(loader *l, const node *n) {
    int axes[MAX_RANK];
    if (attribute_axes(l, "axes", axes) != 2 || axes[0] != 2 || axes[1] != 3)
        device_lacks(l, " over these axes");
    return &n->op->variant;
}

/* One axis at a time, which keeps more of the device busy and each item's loop short. */
static view global_pool(planner *p, const void *params, const view *inputs) {
    view x = inputs[0];
    for (int axis = 0; axis < 2; axis++) {
        window w = {{1, 1}, {1, 1}, {1, 1}, .pad_mode = PAD_AS_GIVEN};
        w.kernel[axis] = image_from_graph(p, x, 0).shape.dims[AXIS_H + axis];
        x = pool_step(p, *(const int *)params == VARIANT_MAX ? POOL_MAX : POOL_MEAN, w, x);
    }
    return x;
}

/* The host finds the neighbours, as a device may round a quotient otherwise and pick others. */
static view resize(planner *p, const void *params, const view *inputs) {
    resampling r = resize_fit(p, params, inputs);
    int64_t height = r.shape.dims[AXIS_H], count = height + r.shape.dims[AXIS_W];
    float (*table)[3] = planner_alloc(p, count, sizeof *table);
    for (int64_t i = 0; i < count; i++) {
        sample s = i < height ? r.rows[i] : r.columns[i - height];
        table[i][0] = s.near, table[i][1] = s.far, table[i][2] = r.linear ? s.weight : 0;
    }
    view known = planner_known(p, ENGINE_FLOAT32, (shape){2, {count, 3}}, table);
    view b = opencl_move(p, known, p->node->place);
    launch job = {.kernel = KERNEL_RESIZE,
                  .arguments.kind = r.linear ? RESIZE_LINEAR : RESIZE_NEAREST};
    return tensor_compute(p, job, inputs[0], &b, device_shape(r.shape));
}

static const void *create_softmax(loader *l, const node *n) {
    if (n->place != PLACE_BUFFER) device_lacks(l, "");
    if (*(const int *)create_axis(l, n) != 1) device_lacks(l, " over this axis");
    return NULL;
}

static view softmax(planner *p, const void *params, const view *inputs) {
    (void)params;
    view x = inputs[0];
    require_axis(p, x, 1);
    shape pairs = x.shape;
    pairs.dims[1] = 2;
    launch job = {.kernel = KERNEL_SOFTMAX, .arguments.kind = SOFTMAX_SUM};
    view sums = tensor_accumulate(p, job, (int2){1, tensor_sizes(p, x.shape).c}, x, NULL, pairs);
    job.arguments.kind = SOFTMAX_DIVIDE;
    return tensor_compute(p, job, x, &sums, x.shape);
}

static launch gather(int kind) {
    return (launch){.kernel = KERNEL_GATHER, .arguments.kind = kind};
}

static view reshape(planner *p, const void *params, const view *inputs) {
    (void)params;
    view y;
    shape s = reshape_shape(p, inputs);
    if (view_reshape(inputs[0], s, &y)) return y;
    return tensor_compute(p, gather(GATHER_RESHAPE), inputs[0], NULL, s);
}

/* Two parts at a time, as a kernel must write whole texels, and one may straddle a seam. */
static view concat(planner *p, const void *params, const view *inputs) {
    int axis = *(const int *)params;
    if (shape_count(concat_shape(p, inputs, axis)) == 0) return lower_concat(p, params, inputs);
    view y = inputs[0];
    for (const view *x = inputs + 1; x < inputs + p->node->input_count; x++) {
        int start = y.shape.dims[axis];
        if (start == 0) y = *x;
        if (start == 0 || x->shape.dims[axis] == 0) continue;
        launch job = gather(GATHER_JOIN);
        job.arguments.start = (int4){axis == 0 ? start : 0, axis == 1 ? start : 0,
                                     axis == 2 ? start : 0, axis == 3 ? start : 0};
        shape s = y.shape;
        s.dims[axis] += x->shape.dims[axis];
        y = tensor_compute(p, job, y, x, s);
    }
    return y;
}

static const void *create_interleave(loader *l, const node *n) {
    if (n->input_count != 2) device_lacks(l, " of other than two parts");
    return NULL;
}

static view interleave(planner *p, const void *params, const view *inputs) {
    (void)params;
    return tensor_compute(p, gather(GATHER_INTERLEAVE), inputs[0], &inputs[1],
                          interleave_shape(p, inputs));
}

/* The converter's copy of this table is opt/places.py. */
static const struct {
    const char *names;
    op_create *create;
    op_lower *lower;
} OPERATORS[] = {
    {"Conv", device_create_conv, device_lower_conv},
    {"ConvTranspose", device_create_conv_transpose, device_lower_conv_transpose},
    {"MatMul", device_create_matmul, device_lower_matmul},
    {"MaxPool AveragePool", create_pool, pooling},
    {"ReduceMean ReduceMax", create_global_pool, global_pool},
    {"Resize", create_resize, resize},
    {"Softmax", create_softmax, softmax},
    {"Add Sub Mul Div Max Min", create_binary, binary},
    {"Relu Clip LeakyRelu HardSigmoid HardSwish Sigmoid Swish", create_map, map},
    {"Reshape", NULL, reshape},
    {"Concat", create_axis, concat},
    {"Interleave", create_interleave, interleave},
    /* These only make views, wherever the elements are. */
    {"Transpose", create_transpose, lower_transpose},
    {"Slice", create_slice, lower_slice},
    {"Identity", NULL, lower_identity},
};

const op *opencl_operator(loader *l) {
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        if (word_index(OPERATORS[i].names, l->node->op_name) < 0) continue;
        op *result = loader_alloc(l, 1, sizeof *result);
        *result = *l->node->op;
        result->create = OPERATORS[i].create;
        result->lower = OPERATORS[i].lower;
        return result;
    }
    device_lacks(l, "");
}
