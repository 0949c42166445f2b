"""The operators of a graph: all that an engine has to implement.

They follow ONNX, with one form each; the readers lower everything else to them. Images are NCHW.
Axes are never negative. Tensors are float32, and int64 where `integers` says so.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .graph import Attribute


@dataclass(frozen=True)
class Operator:
    inputs: str
    """Their names, in order: `x?` is optional and `x...` is one or more."""
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    """Every attribute, with its default."""
    integers: bool = False
    """Whether it also works on int64, as the arithmetic on dynamic shapes needs."""
    since: str = "0.1"
    """The first runtime version that has it."""


_PARAMETERS: Mapping[str, Attribute] = {"alpha": 0.0, "beta": 0.0}

ACTIVATIONS = (
    "Relu",
    "Clip",  # min(max(x, alpha), beta)
    "LeakyRelu",  # x if x > 0 else alpha * x
    "Sigmoid",
    "HardSigmoid",  # clip(alpha * x + beta, 0, 1)
    "HardSwish",  # x * clip(alpha * x + beta, 0, 1)
    "Swish",  # x * sigmoid(x)
    "Tanh",
    "Gelu",  # x * (1 + erf(x / sqrt(2))) / 2
    "GeluTanh",  # x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2
)
"""Operators that may also be fused into a producer, which then carries their alpha and beta."""

_ARITHMETIC = ("Add", "Sub", "Mul", "Div")

BINARY = (*_ARITHMETIC, "Pow", "Max", "Min")
"""These broadcast as numpy does. Integer division truncates."""

ELEMENTWISE = (*ACTIVATIONS, *BINARY, "Sqrt", "Exp", "Erf", "Quantise", "Cast", "Identity")

LAYERS = ("Conv", "ConvTranspose", "MatMul")
"""These have weights, and do nearly all of a model's arithmetic."""

COPIES = ("IoCopy", "Layout")
"""These move a tensor to the place `to`: between host and device, and within the device."""

# A layer gives activation(product + bias + residual) * post_scale + post_shift; "" is none.
# The residual and the last two came with 0.3.
_FUSED: Mapping[str, Attribute] = {
    "activation": "",
    **_PARAMETERS,
    "post_scale": 1.0,
    "post_shift": 0.0,
}

# Pads are top, left, bottom, right. With `auto_pad` "same_upper" or "same_lower" they are worked
# out at run time instead, as in ONNX, so that the output has ceil(size / stride) positions.
_WINDOW: Mapping[str, Attribute] = {"strides": (1, 1), "pads": (0, 0, 0, 0), "auto_pad": ""}

# With `ceil_mode` the count of windows rounds up, less one that would start past the input.
_POOL: Mapping[str, Attribute] = {"kernel": (1, 1), **_WINDOW, "ceil_mode": 0}

OPERATORS: Mapping[str, Operator] = {
    # Weight [out, in / group, h, w] and bias [out] are constants; a residual is like the output.
    "Conv": Operator(
        "x weight bias? residual?", {**_WINDOW, "dilations": (1, 1), "group": 1, **_FUSED}
    ),
    # A Conv over whole numbers: channel c of x becomes rint(x * factor[c]), clipped to lowest[c]
    # + 0...255, where lowest is a whole number from -255 to 0.
    # The weight is stored as int8, with its scales on axis 0.
    "ConvInt8": Operator(
        "x weight bias factor lowest residual?",
        {**_WINDOW, "dilations": (1, 1), **_FUSED},
        since="0.3",
    ),
    # Weight [in, out / group, h, w] and bias [out] are constants.
    "ConvTranspose": Operator(
        "x weight bias?",
        {
            "strides": (1, 1),
            "pads": (0, 0, 0, 0),
            "dilations": (1, 1),
            "group": 1,
            "output_padding": (0, 0),
            **_FUSED,
        },
    ),
    # [..., m, k] x [..., k, n], each of rank 2 or more; leading axes broadcast. Bias is [n].
    "MatMul": Operator("a b bias?", _FUSED),
    "MaxPool": Operator("x", _POOL),
    "AveragePool": Operator("x", {**_POOL, "count_include_pad": 0}),
    # Axes are ascending and adjacent, and are kept with size 1. Global pooling is (2, 3).
    "ReduceMean": Operator("x", {"axes": ()}),
    "ReduceMax": Operator("x", {"axes": ()}, since="0.3"),
    # The output is floor(size * scale) high and wide, or `size` (int64 [2]) where that is given.
    # mode: nearest, linear. coordinates: asymmetric, half_pixel, pytorch_half_pixel,
    # align_corners. rounding (nearest only): floor, ceil, round_prefer_floor, round_prefer_ceil.
    "Resize": Operator(
        "x size?",
        {"scales": (1.0, 1.0), "mode": "nearest", "coordinates": "asymmetric", "rounding": "floor"},
    ),
    "Softmax": Operator("x", {"axis": 0}),
    # Over the last axis; scale and bias have its length.
    "LayerNorm": Operator("x scale bias", {"epsilon": 1e-5}),
    **{name: Operator("a b", integers=True) for name in _ARITHMETIC},
    "Pow": Operator("a b"),
    **{name: Operator("a b", integers=True, since="0.3") for name in ("Max", "Min")},
    "Sqrt": Operator("x"),
    **{name: Operator("x", since="0.3") for name in ("Exp", "Erf")},
    **{
        name: Operator("x", _PARAMETERS, since="0.3" if "Gelu" in name else "0.1")
        for name in ACTIVATIONS
    },
    # From quantisation-aware models: clip(rint(x / alpha), beta, beta + 255) * alpha.
    "Quantise": Operator("x", _PARAMETERS, since="0.3"),
    # In `shape` (int64), 0 copies the input's size on that axis and -1 takes what is left.
    "Reshape": Operator("x shape", integers=True),
    "Transpose": Operator("x", {"perm": ()}, integers=True),
    "Concat": Operator("x...", {"axis": 0}, integers=True),
    # x[start:end:step] on one axis, clamped as in Python. Start and end are int64 [1].
    "Slice": Operator("x start end", {"axis": 0, "step": 1}, integers=True),
    # n parts of one shape, joined on axis 1 and shuffled: y[:, i * n + j] = part j[:, i].
    "Interleave": Operator("x...", since="0.3"),
    # Broadcasts x and `shape` (int64) against each other.
    "Expand": Operator("x shape", integers=True, since="0.3"),
    # How much to add to each axis, never negative. mode: constant, reflect, edge.
    "Pad": Operator(
        "x", {"before": (), "after": (), "mode": "constant", "value": 0.0}, since="0.3"
    ),
    "Shape": Operator("x", integers=True),
    "Cast": Operator("x", {"to": "float32"}, integers=True),
    "Identity": Operator("x", integers=True),
    **{name: Operator("x", {"to": ""}, since="0.4") for name in COPIES},
}
