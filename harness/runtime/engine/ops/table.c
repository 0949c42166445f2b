#include "ops.h"

#include <string.h>

#define FUSED "activation alpha beta post_scale post_shift"
#define WINDOW "strides pads auto_pad "

#define ACTIVATION(name, kind)                                                                     \
    {name, 1, 1, ALL, "alpha beta", create_activation, lower_activation, kind}
#define BINARY(name, kind) {name, 2, 2, 0, "", create_binary, lower_binary, kind}

// clang-format off
static const op OPS[] = {
    {"Conv", 2, 4, ALL, WINDOW "dilations group " FUSED, create_conv, lower_conv, 0},
    {"ConvInt8", 5, 6, ALL, WINDOW "dilations " FUSED, create_conv_int8, lower_conv, 0},
    {"ConvTranspose", 2, 3, ALL, "strides pads dilations group output_padding " FUSED,
     create_conv_transpose, lower_conv_transpose, 0},
    {"MatMul", 2, 3, ALL, FUSED, create_matmul, lower_matmul, 0},
    {"MaxPool", 1, 1, ALL, WINDOW "kernel ceil_mode", create_pool, lower_pool, VARIANT_MAX},
    {"AveragePool", 1, 1, ALL, WINDOW "kernel ceil_mode count_include_pad",
     create_pool, lower_pool, VARIANT_AVERAGE},
    {"ReduceMean", 1, 1, ALL, "axes", create_reduce, lower_reduce, VARIANT_AVERAGE},
    {"ReduceMax", 1, 1, ALL, "axes", create_reduce, lower_reduce, VARIANT_MAX},
    {"Resize", 1, 2, 1, "scales mode coordinates rounding", create_resize, lower_resize, 0},
    {"Softmax", 1, 1, ALL, "axis", create_axis, lower_softmax, 0},
    {"LayerNorm", 3, 3, ALL, "epsilon", create_layer_norm, lower_layer_norm, 0},

    BINARY("Add", BINARY_ADD),
    BINARY("Sub", BINARY_SUB),
    BINARY("Mul", BINARY_MUL),
    BINARY("Div", BINARY_DIV),
    BINARY("Max", BINARY_MAX),
    BINARY("Min", BINARY_MIN),
    BINARY("Pow", BINARY_POW),

    ACTIVATION("Relu", VARIANT_RELU),
    ACTIVATION("Clip", ACTIVATION_CLIP),
    ACTIVATION("LeakyRelu", ACTIVATION_LEAKY_RELU),
    ACTIVATION("Sigmoid", ACTIVATION_SIGMOID),
    ACTIVATION("HardSigmoid", ACTIVATION_HARD_SIGMOID),
    ACTIVATION("HardSwish", ACTIVATION_HARD_SWISH),
    ACTIVATION("Swish", ACTIVATION_SWISH),
    ACTIVATION("Tanh", ACTIVATION_TANH),
    ACTIVATION("Gelu", ACTIVATION_GELU),
    ACTIVATION("GeluTanh", ACTIVATION_GELU_TANH),
    ACTIVATION("Sqrt", ACTIVATION_SQRT),
    ACTIVATION("Exp", ACTIVATION_EXP),
    ACTIVATION("Erf", ACTIVATION_ERF),
    ACTIVATION("Quantise", ACTIVATION_QUANTISE),

    {"Reshape", 2, 2, 0, "", NULL, lower_reshape, 0},
    {"Transpose", 1, 1, 0, "perm", create_transpose, lower_transpose, 0},
    {"Concat", 1, ALL, 0, "axis", create_axis, lower_concat, 0},
    {"Interleave", 1, ALL, ALL, "", NULL, lower_interleave, 0},
    {"Slice", 3, 3, 0, "axis step", create_slice, lower_slice, 0},
    {"Expand", 2, 2, 0, "", NULL, lower_expand, 0},
    {"Pad", 1, 1, ALL, "before after mode value", create_pad, lower_pad, 0},
    {"Shape", 1, 1, 0, "", NULL, lower_shape, 0},
    {"Cast", 1, 1, 0, "to", create_cast, lower_cast, 0},
    {"Identity", 1, 1, 0, "", NULL, lower_identity, 0},

    /* The planner brings a node's inputs to its place, which for these two is `to`. */
    {"IoCopy", 1, 1, 0, "to", NULL, lower_identity, 0},
    {"Layout", 1, 1, 0, "to", NULL, lower_identity, 0},
};
// clang-format on

const op *op_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(OPS); i++)
        if (!strcmp(OPS[i].name, name)) return &OPS[i];
    return NULL;
}
