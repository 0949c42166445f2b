"""A rule for each supported Paddle operator, under its `.pdmodel` name."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from ..errors import ConversionError
from . import lowering as low
from . import quantised
from .paddle_image_rules import IMAGE_RULES, sizes_from
from .program import Call, Rule


def _axis(c: Call, slot: str = "axis", default: int = 0) -> int:
    (axis,) = c.numbers("axis", slot, [default])
    return int(axis)


def _as_declared(c: Call, y: str) -> str:
    scalar = low.rank(c.builder, y) == 0
    return low.unsqueeze(c.builder, y, [0]) if scalar and c.get("keep_one_axis") else y


def _layer_norm(c: Call) -> str:
    gain, bias = (c.constant(slot) if slot in c.inputs else None for slot in ("Scale", "Bias"))
    axis, epsilon = c.get("begin_norm_axis", 1), c.get("epsilon", 1e-5)
    return low.layer_norm(c.builder, c["X"], axis, gain, bias, epsilon)


def _matmul(c: Call) -> str:
    left, right = (
        low.swap_last(c.builder, c[side])
        if c.get(f"trans_{side.lower()}") or c.get(f"transpose_{side}")
        else c[side]
        for side in "XY"
    )
    return low.scale(c.builder, low.matmul(c.builder, left, right), c.get("alpha", 1))


def _flattening_matmul(c: Call) -> str:
    c.choice("y_num_col_dims", 1)
    axes, kept = range(low.rank(c.builder, c["X"])), c.get("x_num_col_dims", 1)
    rows = low.regroup(c.builder, c["X"], [*([axis] for axis in axes[:kept]), axes[kept:]])
    return c.builder.add("MatMul", rows, c["Y"])


def _elementwise(op: str, c: Call) -> str:
    """With an `axis`, the shorter operand lines up from that axis on, not with the last."""
    b, operands, axis = c.builder, [c["X"], c["Y"]], c.get("axis", -1)
    longest = max(low.rank(b, x) for x in operands)
    for side, x in enumerate(operands):
        if axis >= 0 and low.rank(b, x) < longest:
            operands[side] = low.unsqueeze(b, x, range(low.rank(b, x), longest - axis))
    if b.dtype(operands[0]) != b.dtype(operands[1]):
        operands = [low.cast(b, x, "float32") for x in operands]
    return b.add(op, *operands)


def _scale(c: Call) -> str:
    (factor,), bias = c.numbers("scale", "ScaleTensor", [1]), c.get("bias", 0)
    offset = bias if c.get("bias_after_scale", True) else bias * factor
    return low.scale(c.builder, c["X"], factor, offset)


def _dropout(c: Call) -> str:
    if c.get("dropout_implementation") == "upscale_in_train":
        return c["X"]
    return low.scale(c.builder, c["X"], 1 - c.numbers("dropout_prob", "dropout_prob")[0])


def _hard_swish(c: Call) -> str:
    limit = c.get("threshold", 6)
    y = c.builder.add("HardSwish", c["X"], alpha=1 / limit, beta=c.get("offset", 3) / limit)
    return low.scale(c.builder, y, limit / c.get("scale", 6))


def _swish(c: Call) -> str:
    c.choice("beta", 1.0)
    return c.builder.add("Swish", c["X"])


def _clip(c: Call) -> str:
    (least,), (most,) = c.numbers("min", "Min"), c.numbers("max", "Max")
    return c.builder.add("Clip", c["X"], alpha=least, beta=most)


def _softmax(c: Call) -> str:
    axis = low.positive(c.get("axis", -1), low.rank(c.builder, c["X"]))
    return c.builder.add("Softmax", c["X"], axis=axis)


def _reduce(kind: str, c: Call) -> str:
    axes = [] if c.get("reduce_all") else c.numbers("dim", "dim")
    return _as_declared(c, low.reduction(c.builder, kind, c["X"], axes, c.get("keep_dim", False)))


def _fill(c: Call) -> str:
    text = c.get("str_value")
    (value,) = c.numbers("value", "ValueTensor", [0])
    exact = np.float64(text if text and "ValueTensor" not in c.inputs else value)
    shape = sizes_from(c, "shape", "ShapeTensor", "ShapeTensorList")
    return low.filled(c.builder, shape, np.asarray(exact).astype(c.attributes["dtype"]))


def _assign_value(c: Call) -> str:
    values: Any = next((v for name, v in c.attributes.items() if name.endswith("values") and v), [])
    array = np.array(values, c.attributes["dtype"])
    return c.builder.constant(array.reshape(c.get("shape", -1)))


def _flatten(c: Call) -> str:
    count = low.rank(c.builder, c["X"])
    first, last = (low.positive(c.get(end, 1), count) for end in ("start_axis", "stop_axis"))
    single = [[axis] for axis in range(count)]
    groups = [*single[:first], list(range(first, last + 1)), *single[last + 1 :]]
    return low.regroup(c.builder, c["X"], groups)


def _squeeze(c: Call) -> str:
    """Paddle passes over axes that are not of size 1."""
    axes = c.numbers("axes", "axes") or low.unit_axes(c.builder, c["X"])
    units = [axis for axis in axes if c.builder.shape(c["X"])[axis] in (1, None)]
    return _as_declared(c, low.squeeze(c.builder, c["X"], units))


def _unsqueeze(c: Call) -> str:
    slot = "AxesTensor" if "AxesTensor" in c.inputs else "AxesTensorList"
    axes = c.numbers("axes", slot)
    return reduce(lambda x, axis: low.unsqueeze(c.builder, x, [axis]), axes, c["X"])


def _slice(c: Call) -> str:
    b, x, axes = c.builder, c["Input"], c.attributes["axes"]
    starts = low.elements(b, sizes_from(c, "starts", "StartsTensor", "StartsTensorList"))
    ends = low.elements(b, sizes_from(c, "ends", "EndsTensor", "EndsTensorList"))
    slot = "StridesTensor" if "StridesTensor" in c.inputs else "StridesTensorList"
    steps, dropped = c.numbers("strides", slot, [1] * len(axes)), c.get("decrease_axis", [])
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if step < 0:
            raise ConversionError("negative strides are not supported")
        last = axis in dropped and (start, end) == (-1, 0)  # How x[-1] is exported.
        x = low.cut(b, x, axis, start, low.END if last else end, step)
    return _as_declared(c, low.squeeze(b, x, dropped))


def _split(c: Call) -> list[str]:
    sections = c.numbers("sections", "SectionsTensorList")
    return low.split(c.builder, c["X"], _axis(c, "AxisTensor"), sections, c.output_count)


def _stack(c: Call) -> str:
    parts = [low.unsqueeze(c.builder, x, [_axis(c)]) for x in c.inputs["X"]]
    return low.concat(c.builder, parts, _axis(c))


def _expand(c: Call) -> str:
    """Paddle's -1 keeps a size, as 1 does in broadcasting."""
    sizes = sizes_from(c, "shape", "Shape", "expand_shapes_tensor")
    return c.builder.add("Expand", c["X"], c.builder.add("Max", sizes, 1))


def _tile(c: Call) -> str:
    counts = sizes_from(c, "repeat_times", "RepeatTimes", "repeat_times_tensor")
    return low.tile(c.builder, c["X"], low.elements(c.builder, counts))


def _unary(op: str, **attributes: float) -> Rule:
    return lambda c: c.builder.add(op, c["X"], **attributes)


UNARY: Mapping[str, Rule] = {
    "abs": _unary("LeakyRelu", alpha=-1),
    "erf": _unary("Erf"),
    "exp": _unary("Exp"),
    "gelu": lambda c: c.builder.add("GeluTanh" if c.get("approximate") else "Gelu", c["X"]),
    "leaky_relu": lambda c: c.builder.add("LeakyRelu", c["X"], alpha=c.get("alpha", 0.02)),
    "relu": _unary("Relu"),
    "relu6": lambda c: c.builder.add("Clip", c["X"], alpha=0, beta=c.get("threshold", 6)),
    "sigmoid": _unary("Sigmoid"),
    "silu": _unary("Swish"),
    "sqrt": _unary("Sqrt"),
    "square": lambda c: c.builder.add("Mul", c["X"], c["X"]),
    "swish": _swish,
    "tanh": _unary("Tanh"),
}

RULES: Mapping[str, Rule] = {
    **UNARY,
    **IMAGE_RULES,
    **quantised.PADDLE_RULES,
    "assign": lambda c: c["X"],
    "assign_value": _assign_value,
    "cast": lambda c: low.cast(c.builder, c["X"], c.attributes["out_dtype"]),
    "clip": _clip,
    "concat": lambda c: low.concat(c.builder, c.inputs["X"], _axis(c, "AxisTensor")),
    "dropout": _dropout,
    "elementwise_add": partial(_elementwise, "Add"),
    "elementwise_div": partial(_elementwise, "Div"),
    "elementwise_floordiv": lambda c: c.builder.add("Div", *(sizes_from(c, side) for side in "XY")),
    "elementwise_max": partial(_elementwise, "Max"),
    "elementwise_min": partial(_elementwise, "Min"),
    "elementwise_mul": partial(_elementwise, "Mul"),
    "elementwise_pow": partial(_elementwise, "Pow"),
    "elementwise_sub": partial(_elementwise, "Sub"),
    "expand_v2": _expand,
    "fill_constant": _fill,
    "flatten_contiguous_range": _flatten,
    "gather": lambda c: low.gather(c.builder, c["X"], c.constant("Index"), _axis(c, "Axis")),
    "hard_sigmoid": lambda c: c.builder.add(
        "HardSigmoid", c["X"], alpha=c.get("slope", 0.2), beta=c.get("offset", 0.5)
    ),
    "hard_swish": _hard_swish,
    "layer_norm": _layer_norm,
    "matmul": _matmul,
    "matmul_v2": _matmul,
    "mul": _flattening_matmul,
    "pow": lambda c: c.builder.add("Pow", c["X"], float(*c.numbers("factor", "FactorTensor"))),
    "reduce_max": partial(_reduce, "max"),
    "reduce_mean": partial(_reduce, "mean"),
    "reduce_sum": partial(_reduce, "sum"),
    "reshape2": lambda c: c.builder.add(
        "Reshape", c["X"], sizes_from(c, "shape", "ShapeTensor", "Shape")
    ),
    "scale": _scale,
    "shape": lambda c: c.builder.add("Shape", c["Input"]),
    "slice": _slice,
    "softmax": _softmax,
    "split": _split,
    "squeeze2": _squeeze,
    "stack": _stack,
    "strided_slice": _slice,
    "sum": lambda c: reduce(partial(c.builder.add, "Add"), c.inputs["X"]),
    "tile": _tile,
    "transpose2": lambda c: c.builder.add("Transpose", c["X"], perm=c.attributes["axis"]),
    "unsqueeze2": _unsqueeze,
}
