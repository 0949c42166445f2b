"""Rules for the operators with which quantisation-aware models round their tensors.

A quantised tensor is held as whole numbers in float32, so no other rule needs to know of it.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..build import GraphBuilder
from ..deferred import mapped
from ..errors import ConversionError
from ..graph import Array
from . import lowering as low
from .program import Call, Rule


def _along(b: GraphBuilder, x: str, values: Array, axis: int) -> Array:
    """One value for the whole tensor, or one for each position along an axis."""
    if values.size == 1:
        return values.astype(np.float32).reshape(())
    trailing = low.rank(b, x) - 1 - low.positive(axis, low.rank(b, x))
    return values.astype(np.float32).reshape(-1, *[1] * trailing)


def _quantise(b: GraphBuilder, x: str, step: Array, zero: Array, lowest: int) -> str:
    if not (step > 0).all():
        raise ConversionError("its scale must be positive; calibrate the model first")
    if (value := b.fixed(x)) is not None:
        levels = mapped(lambda w, step, zero: np.rint(w / step) + zero, value, step, zero)
        return b.constant(mapped(lambda level: level.clip(lowest, lowest + 255), levels))
    if step.ndim or zero.ndim:
        raise ConversionError("only weights can have a scale for each channel")
    rounded = b.add("Quantise", x, alpha=step, beta=lowest - zero)
    return b.add("Add", b.add("Div", rounded, step), zero)


def _dequantise(b: GraphBuilder, x: str, step: Array, zero: Array) -> str:
    return b.add("Mul", b.add("Sub", low.cast(b, x, "float32"), zero), step)


def _onnx_grid(c: Call) -> tuple[Array, Array]:
    c.choice("block_size", 0)
    (zero,) = c.optional(2) or [np.zeros(())]
    axis = c.get("axis", 1)
    return _along(c.builder, c[0], c.constant(1), axis), _along(c.builder, c[0], zero, axis)


def _quantize_linear(c: Call) -> str:
    unstated = c.get("output_dtype", "uint8")
    dtype = c.builder.given_dtype(c[2]) if 2 in c.inputs else unstated
    if dtype not in ("uint8", "int8"):
        raise ConversionError(f"only 8-bit integers are supported, not {dtype}")
    return _quantise(c.builder, c[0], *_onnx_grid(c), np.iinfo(dtype).min)


def _paddle_grid(c: Call) -> tuple[Array, Array]:
    """Paddle's scale is the largest magnitude, not the step."""
    c.choice("bit_length", 8)
    c.choice("qmax", 127)
    c.choice("round_type", 0)
    axis = c.get("quant_axis", 0)
    scale, zero = (_along(c.builder, c["X"], c.constant(s), axis) for s in ("Scale", "ZeroPoint"))
    return scale / 127, zero


def _paddle_quantize(c: Call) -> str:
    if c.get("only_observer"):
        return c["X"]
    return _quantise(c.builder, c["X"], *_paddle_grid(c), -128)


def _paddle_dequantize(c: Call) -> str:
    return c["X"] if c.get("only_observer") else _dequantise(c.builder, c["X"], *_paddle_grid(c))


ONNX_RULES: Mapping[str, Rule] = {
    "DequantizeLinear": lambda c: _dequantise(c.builder, c[0], *_onnx_grid(c)),
    "QuantizeLinear": _quantize_linear,
}

PADDLE_RULES: Mapping[str, Rule] = {
    "dequantize_linear": _paddle_dequantize,
    "quantize_linear": _paddle_quantize,
}
