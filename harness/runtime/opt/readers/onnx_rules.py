"""A rule for each supported ONNX operator, from opset 7 on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ..errors import ConversionError
from . import lowering as low
from . import onnx_size_rules, quantised
from .program import Call, Rule


def _window(c: Call) -> dict[str, Any]:
    if low.rank(c.builder, c[0]) != 4:
        raise ConversionError("only two image axes are supported")
    mode = c.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    window = {"strides": c.get("strides", (1, 1))}
    if mode.startswith("SAME"):
        return window | {"auto_pad": mode.lower()}
    return window | {"pads": c.get("pads", (0,) * 4) if mode == "NOTSET" else (0,) * 4}


def _filters(c: Call) -> dict[str, Any]:
    return _window(c) | {"dilations": c.get("dilations", (1, 1)), "group": c.get("group", 1)}


def _conv(c: Call) -> str:
    return c.builder.add("Conv", c[0], c.weight(1), *c.optional(2), **_filters(c))


def _conv_transpose(c: Call) -> str:
    c.choice("auto_pad", "NOTSET", "VALID")
    c.choice("output_shape", None)
    window = _filters(c) | {"output_padding": c.get("output_padding", (0, 0))}
    return c.builder.add("ConvTranspose", c[0], c.weight(1), *c.optional(2), **window)


def _pool(op: str, c: Call) -> str:
    c.choice("dilations", None, [1, 1])
    if c.output_count > 1:
        raise ConversionError("the indices output is not supported")
    flags = {k: c.get(k) for k in ("ceil_mode", "count_include_pad") if c.get(k)}
    return c.builder.add(op, c[0], kernel=c.attributes["kernel_shape"], **_window(c), **flags)


def _global_pool(kind: str, c: Call) -> str:
    return low.reduction(c.builder, kind, c[0], range(2, low.rank(c.builder, c[0])), keep=True)


def _reduce(kind: str, c: Call) -> str:
    axes = c.numbers("axes", 1)
    if not axes and c.get("noop_with_empty_axes"):
        return c[0]
    return low.reduction(c.builder, kind, c[0], axes, c.get("keepdims", 1))


def _reduce_l2(c: Call) -> str:
    squares = c.builder.add("Mul", c[0], c[0])
    return c.builder.add("Sqrt", _reduce("sum", replace(c, inputs={**c.inputs, 0: (squares,)})))


def _gemm(c: Call) -> str:
    b = c.builder
    left, right = (low.swap_last(b, c[i]) if c.get(f"trans{'AB'[i]}") else c[i] for i in (0, 1))
    y = low.scale(b, low.matmul(b, left, right), c.get("alpha", 1))
    return b.add("Add", y, low.scale(b, c[2], c.get("beta", 1))) if 2 in c.inputs else y


def _batch_norm(c: Call) -> str:
    c.choice("training_mode", 0)
    c.choice("spatial", 1)
    parameters = [c.constant(slot) for slot in (1, 2, 3, 4)]
    return low.batch_norm(c.builder, c[0], parameters, c.get("epsilon", 1e-5))


def _layer_norm(c: Call) -> str:
    bias = c.constant(2) if 2 in c.inputs else None
    axis, epsilon = c.get("axis", -1), c.get("epsilon", 1e-5)
    return low.layer_norm(c.builder, c[0], axis, c.constant(1), bias, epsilon)


def _softmax(c: Call) -> str:
    axis = low.positive(c.get("axis", -1 if c.opset >= 13 else 1), low.rank(c.builder, c[0]))
    if c.opset >= 13:
        return c.builder.add("Softmax", c[0], axis=axis)
    return low.over_tail(c.builder, "Softmax", c[0], axis, axis=axis)


def _resize(c: Call) -> str:
    b = c.builder
    for attribute, default in [("antialias", 0), ("keep_aspect_ratio_policy", "stretch")]:
        c.choice(attribute, default)
    axes = [axis % 4 for axis in c.get("axes", range(4))]
    how = {"mode": c.choice("mode", "nearest", "linear")}
    if c.opset >= 11:
        how["coordinates"] = c.choice(
            "coordinate_transformation_mode",
            *("half_pixel", "asymmetric", "pytorch_half_pixel", "align_corners"),
        )
        how["rounding"] = c.choice(
            "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
        )
    if 3 in c.inputs and b.shape(c[3]) != (0,):
        sizes = dict(zip(axes, low.elements(b, c[3]), strict=True))
        resized = [a for a in (0, 1) if isinstance(sizes.get(a), int) and b.shape(c[0])[a]]
        if any(sizes[axis] != b.shape(c[0])[axis] for axis in resized):
            raise ConversionError("only height and width can be resized")
        size = [sizes[axis] if axis in sizes else low.size_of(b, c[0], [axis]) for axis in (2, 3)]
        return b.add("Resize", c[0], low.vector(b, size), **how)
    given = dict(zip(axes, c.numbers("scales", 2 if c.opset >= 11 else 1), strict=True))
    scales = [given.get(axis, 1) for axis in range(4)]
    if scales[:2] != [1, 1]:
        raise ConversionError("only height and width can be resized")
    return b.add("Resize", c[0], scales=scales[2:], **how)


def _constant(c: Call) -> str:
    (value,) = c.attributes.values()
    return c.builder.constant(value)


def _clip(c: Call) -> str:
    (least,), (most,) = c.numbers("min", 1, [-np.inf]), c.numbers("max", 2, [np.inf])
    return c.builder.add("Clip", c[0], alpha=least, beta=most)


def _dropout(c: Call) -> str:
    if any(c.numbers("training_mode", 2)):
        raise ConversionError("training mode is not supported")
    return c[0]


def _reshape(c: Call) -> str:
    sizes = c.builder.value(c[1])
    if c.get("allowzero") and sizes is not None and 0 in sizes:
        raise ConversionError("allowzero with a size of 0 is not supported")
    return c.builder.add("Reshape", c[0], c[1])


def _flatten(c: Call) -> str:
    axes, axis = range(low.rank(c.builder, c[0])), c.get("axis", 1)
    return low.regroup(c.builder, c[0], [axes[:axis], axes[axis:]])


def _transpose(c: Call) -> str:
    reverse = range(low.rank(c.builder, c[0]))[::-1]
    return c.builder.add("Transpose", c[0], perm=c.get("perm", reverse))


def _slice(c: Call) -> str:
    b, x = c.builder, c[0]
    starts = low.elements(b, c[1]) if 1 in c.inputs else c.attributes["starts"]
    ends = low.elements(b, c[2]) if 2 in c.inputs else c.attributes["ends"]
    axes, steps = c.numbers("axes", 3, range(len(starts))), c.numbers("steps", 4, [1] * len(ends))
    for bounds in zip(axes, starts, ends, steps, strict=True):
        x = low.cut(b, x, *bounds)
    return x


def _shape(c: Call) -> str:
    shape = c.builder.add("Shape", c[0])
    if not c.attributes:
        return shape
    return low.cut(c.builder, shape, 0, c.get("start", 0), c.get("end", low.END))


def _pad(c: Call) -> str:
    count, pads = low.rank(c.builder, c[0]), c.numbers("pads", 1)
    axes = [low.positive(axis, count) for axis in c.numbers("axes", 3, range(count))]
    given = dict(zip(axes, zip(pads[: len(axes)], pads[len(axes) :], strict=True), strict=True))
    sides = [given.get(axis, (0, 0)) for axis in range(count)]
    mode, (value,) = c.choice("mode", "constant", "reflect", "edge"), c.numbers("value", 2, [0])
    return low.pad(c.builder, c[0], sides, mode, value)


def _instance_norm(c: Call) -> str:
    gain, bias = c.constant(1), c.constant(2)
    return low.group_norm(c.builder, c[0], gain.size, gain, bias, c.get("epsilon", 1e-5))


def _depth_to_space(c: Call) -> str:
    channels_first = c.choice("mode", "DCR", "CRD") == "CRD"
    return low.depth_to_space(c.builder, c[0], c.attributes["blocksize"], channels_first)


def _gelu(c: Call) -> str:
    exact = c.choice("approximate", "none", "tanh") == "none"
    return c.builder.add("Gelu" if exact else "GeluTanh", c[0])


def _same(op: str) -> Rule:
    return lambda c: c.builder.add(op, *c.in_order)


def _chain(op: str) -> Rule:
    return lambda c: reduce(partial(c.builder.add, op), c.in_order)


RULES: Mapping[str, Rule] = {
    **quantised.ONNX_RULES,
    **onnx_size_rules.RULES,
    **{op: _same(op) for op in ("Add", "Sub", "Mul", "Div", "Expand")},
    **{op: _same(op) for op in ("Erf", "Exp", "Relu", "Sigmoid", "Sqrt", "Tanh")},
    "Abs": lambda c: c.builder.add("LeakyRelu", c[0], alpha=-1),
    "AveragePool": partial(_pool, "AveragePool"),
    "BatchNormalization": _batch_norm,
    "CastLike": lambda c: low.cast(c.builder, c[0], c.builder.dtype(c[1])),
    "Clip": _clip,
    "Concat": lambda c: low.concat(c.builder, c.in_order, c.attributes["axis"]),
    "Constant": _constant,
    "ConstantOfShape": lambda c: low.filled(c.builder, c[0], np.ravel(c.get("value", 0.0))[0]),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "DepthToSpace": _depth_to_space,
    "Dropout": _dropout,
    "Flatten": _flatten,
    "Gather": lambda c: low.gather(c.builder, c[0], c.constant(1), c.get("axis", 0)),
    "Gelu": _gelu,
    "Gemm": _gemm,
    "GlobalAveragePool": partial(_global_pool, "mean"),
    "GlobalMaxPool": partial(_global_pool, "max"),
    "HardSigmoid": lambda c: c.builder.add(
        "HardSigmoid", c[0], alpha=c.get("alpha", 0.2), beta=c.get("beta", 0.5)
    ),
    "HardSwish": lambda c: c.builder.add("HardSwish", c[0], alpha=1 / 6, beta=0.5),
    "Identity": lambda c: c[0],
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "LeakyRelu": lambda c: c.builder.add("LeakyRelu", c[0], alpha=c.get("alpha", 0.01)),
    "MatMul": lambda c: low.matmul(c.builder, c[0], c[1]),
    "Max": _chain("Max"),
    "MaxPool": partial(_pool, "MaxPool"),
    "Min": _chain("Min"),
    "Neg": lambda c: low.scale(c.builder, c[0], -1),
    "Pad": _pad,
    "Pow": lambda c: c.builder.add("Pow", c[0], low.cast(c.builder, c[1], "float32")),
    "PRelu": lambda c: low.prelu(c.builder, c[0], c.constant(1)),
    "Reciprocal": lambda c: c.builder.add("Div", 1.0, c[0]),
    "ReduceL2": _reduce_l2,
    "ReduceMax": partial(_reduce, "max"),
    "ReduceMean": partial(_reduce, "mean"),
    "ReduceSum": partial(_reduce, "sum"),
    "Reshape": _reshape,
    "Resize": _resize,
    "Shape": _shape,
    "Slice": _slice,
    "Softmax": _softmax,
    "Split": lambda c: low.split(
        c.builder, c[0], c.get("axis", 0), c.numbers("split", 1), c.output_count
    ),
    "Squeeze": lambda c: low.squeeze(
        c.builder, c[0], c.numbers("axes", 1) or low.unit_axes(c.builder, c[0])
    ),
    "Sum": _chain("Add"),
    "Tile": lambda c: low.tile(c.builder, c[0], low.elements(c.builder, c[1])),
    "Transpose": _transpose,
    "Unsqueeze": lambda c: low.unsqueeze(c.builder, c[0], c.numbers("axes", 1)),
    "Upsample": _resize,
}
