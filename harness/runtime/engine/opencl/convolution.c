/* Convolutions of every kind, and products with a constant, which are 1x1 convolutions. */
#include "operators.h"

#include <string.h>

typedef struct {
    launch job;
    window window;
    int output_padding[2];
    int64_t input_channels, output_channels;
} convolution;

/* How a constant holds the weights: the taps are adjacent, and channels are these steps apart. */
typedef struct {
    size_t outputs, inputs, taps, output_step, input_step;
} arrangement;

/* For each slice of outputs: a texel of biases, and then one for each tap and input channel. */
static cl_mem pack(loader *l, constant *weights, arrangement from, size_t depth) {
    const float *bias = l->node->input_count > 2 ? weights_vector(l, 2, from.outputs) : NULL;
    uint64_t slice = 1 + (uint64_t)from.taps * depth, texels = DIVIDE_UP(from.outputs, 4) * slice;
    float *packed =
        weights_workspace(l, 4 * texels + shape_count(weights->is.shape), sizeof(float));
    float *given = packed + 4 * texels;
    weights_read(l, weights, given);
    memset(packed, 0, texels * TEXEL_BYTES);
    for (size_t o = 0; o < from.outputs; o++) {
        float *lane = packed + o / 4 * slice * 4 + o % 4;
        if (bias) *lane = bias[o];
        for (size_t i = 0; i < from.inputs; i++)
            for (size_t tap = 0; tap < from.taps; tap++)
                lane[4 * (1 + tap * depth + i)] =
                    given[o * from.output_step + i * from.input_step + tap];
    }
    return memory_constant(l, packed, texels);
}

static convolution *create(loader *l, int kind, constant *weights, arrangement from) {
    const shape *s = &weights->is.shape;
    bool depthwise = kind == CONVOLVE_DEPTHWISE;
    convolution *c = loader_alloc(l, 1, sizeof *c);
    c->window = window_read(l);
    for (int i = 2; i < s->rank; i++) c->window.kernel[i - 2] = s->dims[i];
    c->input_channels = depthwise ? from.outputs : from.inputs;
    c->output_channels = from.outputs;
    c->job.kernel = KERNEL_CONVOLVE;
    c->job.arguments = device_activation(l, activation_fused(l));
    c->job.arguments.kind = kind;
    c->job.weights = pack(l, weights, from, depthwise ? 1 : ROUND_UP(from.inputs, 4));
    return c;
}

const void *device_create_conv(loader *l, const node *n) {
    (void)n;
    constant *weights = weights_take(l, 1, 4);
    const int64_t *dims = weights->is.shape.dims, taps = dims[2] * dims[3];
    int64_t groups = attribute_int(l, "group", 1, 1, dims[0]);
    if (groups > 1 && (groups != dims[0] || dims[1] > 1)) device_lacks(l, " with groups");
    return create(l, groups > 1 ? CONVOLVE_DEPTHWISE : CONVOLVE_DENSE, weights,
                  (arrangement){dims[0], dims[1], taps, dims[1] * taps, taps});
}

const void *device_create_conv_transpose(loader *l, const node *n) {
    (void)n;
    constant *weights = weights_take(l, 1, 4);
    const int64_t *dims = weights->is.shape.dims, taps = dims[2] * dims[3];
    if (attribute_int(l, "group", 1, 1, dims[0]) > 1) device_lacks(l, " with groups");
    convolution *c = create(l, CONVOLVE_TRANSPOSED, weights,
                            (arrangement){dims[1], dims[0], taps, taps, dims[1] * taps});
    attribute_ints(l, "output_padding", c->output_padding, 2, 0, MAX_WINDOW);
    return c;
}

const void *device_create_matmul(loader *l, const node *n) {
    (void)n;
    constant *b = weights_find(l, 1);
    if (!b || b->is.shape.rank != 2) device_lacks(l, " by anything but a constant matrix");
    const int64_t *dims = weights_take(l, 1, 2)->is.shape.dims;
    return create(l, CONVOLVE_DENSE, b, (arrangement){dims[1], dims[0], 1, 1, dims[1]});
}

static view convolve(planner *p, launch job, view x, const view *residual, shape s) {
    if (residual && !shape_equal(residual->shape, s))
        planner_reject(p, "its residual has the shape %s", shape_format(residual->shape).text);
    int4 size = tensor_sizes(p, s);
    job.arguments.items = DIVIDE_UP(size.n * size.h * size.w, 4) * DIVIDE_UP(size.c, 4);
    int2 taps = job.arguments.taps, turns = {taps.h * taps.w, 1};
    if (job.arguments.kind != CONVOLVE_DEPTHWISE) turns.w = DIVIDE_UP(x.shape.dims[1], 4);
    return tensor_accumulate(p, job, turns, x, residual, s);
}

view device_lower_conv(planner *p, const void *params, const view *inputs) {
    const convolution *c = params;
    launch job = c->job;
    shape x = image_from_graph(p, inputs[0], c->input_channels).shape;
    window w = c->window;
    shape s = device_shape(window_fit(p, &w, x, c->output_channels));
    device_window(&job.arguments, w);
    return convolve(p, job, inputs[0], p->node->input_count > 3 ? &inputs[3] : NULL, s);
}

view device_lower_conv_transpose(planner *p, const void *params, const view *inputs) {
    const convolution *c = params;
    const window *w = &c->window;
    launch job = c->job;
    shape s = image_from_graph(p, inputs[0], c->input_channels).shape;
    s.dims[AXIS_C] = c->output_channels;
    for (int i = 0; i < 2; i++) {
        int64_t *size = &s.dims[AXIS_H + i];
        *size = (*size - 1) * w->strides[i] + window_span(w, i) + c->output_padding[i] -
                w->pads[i] - w->pads[i + 2];
        if (*size < 1) planner_reject(p, "its pads leave no output");
    }
    device_window(&job.arguments, *w);
    return convolve(p, job, inputs[0], NULL, device_shape(s));
}

view device_lower_matmul(planner *p, const void *params, const view *inputs) {
    const convolution *c = params;
    launch job = c->job;
    shape a = inputs[0].shape, b = {2, {c->input_channels, c->output_channels}};
    if (a.rank != 2 || a.dims[1] != b.dims[0])
        planner_reject(p, "OpenCL cannot multiply %s by %s", shape_format(a).text,
                       shape_format(b).text);
    device_window(&job.arguments, c->window);
    return convolve(p, job, inputs[0], NULL, (shape){2, {a.dims[0], b.dims[1]}});
}
