"""The reference interpreter: each operator in plain numpy. It defines what a graph means."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .errors import ConversionError
from .graph import Array, Graph, Node, Port
from .operators import COPIES
from .reference_images import IMAGE_KERNELS


def run(graph: Graph, inputs: Mapping[str, Array]) -> list[Array]:
    """The graph's outputs, in order. Raises `ConversionError` for inputs that do not fit."""
    wanted = {port.name for port in graph.outputs}
    values = {node.output: y for node, y in trace(graph, inputs) if node.output in wanted}
    return [np.asarray(values[port.name], order="C") for port in graph.outputs]


def trace(graph: Graph, inputs: Mapping[str, Array]) -> Iterator[tuple[Node, Array]]:
    """Each node with its value, in running order."""
    return ((node, y) for node, _, y in trace_calls(graph, inputs))


def trace_calls(
    graph: Graph, inputs: Mapping[str, Array]
) -> Iterator[tuple[Node, list[Array], Array]]:
    """As `trace`, with each node's arguments too."""
    values = dict(graph.expanded().constants)
    values |= {port.name: checked_input(port, inputs) for port in graph.inputs}
    last_user = {name: node for node in graph.nodes for name in node.inputs}
    for node in graph.nodes:
        arguments = [np.asarray(values[name]) for name in node.inputs]
        values[node.output] = y = evaluate(node, arguments)
        yield node, arguments, y
        for name in set(node.inputs):
            if last_user[name] is node:
                del values[name]


def evaluate(node: Node, arguments: Sequence[Array]) -> Array:
    if node.op not in _KERNELS:  # as in a file from a newer converter
        raise ConversionError(f"the reference interpreter has no operator {node.op}")
    try:
        with np.errstate(all="ignore"):  # NaN and infinity are answers like any other.
            kernel = _KERNELS[node.op]
            if "activation" in node.attributes:
                return _layer(kernel, *arguments, **node.attributes)
            return np.asarray(kernel(*arguments, **node.attributes))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        shapes = ", ".join(str(list(argument.shape)) for argument in arguments)
        raise ConversionError(f"{node.op} '{node.output}' fails on {shapes}: {error}") from error


def _layer(
    kernel: Callable[..., Array],
    *arguments: Array,
    activation: str,
    alpha: float,
    beta: float,
    post_scale: float,
    post_shift: float,
    **attributes: Any,
) -> Array:
    y = kernel(*arguments, **attributes)
    if activation:
        y = _KERNELS[activation](y, alpha=alpha, beta=beta)
    return y if (post_scale, post_shift) == (1, 0) else y * post_scale + post_shift


def warm_up() -> None:
    """Has the libraries take their memory now: denied it later, they would end the process."""
    _erf(np.ones((256, 256), np.float32) @ np.ones((256, 256), np.float32))


def checked_input(port: Port, inputs: Mapping[str, Array]) -> Array:
    if port.name not in inputs:
        raise ConversionError(f"input '{port.name}' is missing; given were {sorted(inputs)}")
    x = np.asarray(inputs[port.name])
    if (
        x.dtype != port.dtype
        or x.ndim != len(port.shape)
        or any(size not in (None, given) for size, given in zip(port.shape, x.shape, strict=True))
    ):
        raise ConversionError(f"input {port} cannot take {x.dtype}{list(x.shape)}")
    return x


def _softmax(x: Array, *, axis: int) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(powers / powers.sum(axis, keepdims=True))


def _layer_norm(x: Array, scale: Array, bias: Array, *, epsilon: float) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return np.asarray(centred / np.sqrt(x.var(-1, keepdims=True) + epsilon) * scale + bias)


def _divide(a: Array, b: Array) -> Array:
    return a / b if a.dtype.kind == "f" else np.sign(a) * np.sign(b) * (abs(a) // abs(b))


def _reshape(x: Array, shape: Array) -> Array:
    return x.reshape([int(size) or x.shape[axis] for axis, size in enumerate(shape)])


def _slice(x: Array, start: Array, end: Array, *, axis: int, step: int) -> Array:
    return x[(slice(None),) * axis + (slice(int(start[0]), int(end[0]), step),)]


def _erf(x: Array) -> Array:
    return np.fromiter(map(math.erf, x.flat), x.dtype, x.size).reshape(x.shape)


def _gelu_tanh(x: Array, **_: float) -> Array:
    return np.asarray(x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x))) / 2)


def _pad(
    x: Array, *, before: Sequence[int], after: Sequence[int], mode: Any, value: float
) -> Array:
    pads = list(zip(before, after, strict=True))
    return np.asarray(
        np.pad(x, pads, constant_values=value) if mode == "constant" else np.pad(x, pads, mode)
    )


def _interleave(*parts: Array) -> Array:
    return np.stack(parts, 2).reshape(len(parts[0]), -1, *parts[0].shape[2:])


def _expand(x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(map(int, shape))))


_KERNELS: Mapping[str, Callable[..., Array]] = {
    **IMAGE_KERNELS,
    "MatMul": lambda a, b, bias=0: a @ b + bias,
    "ReduceMean": lambda x, axes: x.mean(axes, np.float64, keepdims=True).astype(np.float32),
    "ReduceMax": lambda x, axes: x.max(axes, keepdims=True),
    "Softmax": _softmax,
    "LayerNorm": _layer_norm,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Pow": np.power,
    "Max": np.maximum,
    "Min": np.minimum,
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Erf": _erf,
    "Relu": lambda x, **_: np.maximum(x, 0),
    "Clip": lambda x, alpha, beta: np.minimum(np.maximum(x, alpha), beta),
    "LeakyRelu": lambda x, alpha, beta: np.where(x > 0, x, alpha * x),
    "Sigmoid": lambda x, **_: 1 / (1 + np.exp(-x)),
    "HardSigmoid": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "HardSwish": lambda x, alpha, beta: x * np.clip(alpha * x + beta, 0, 1),
    "Swish": lambda x, **_: x / (1 + np.exp(-x)),
    "Tanh": lambda x, **_: np.tanh(x),
    "Gelu": lambda x, **_: x * (1 + _erf(x * 0.5**0.5)) / 2,
    "GeluTanh": _gelu_tanh,
    "Quantise": lambda x, alpha, beta: np.clip(np.rint(x / alpha), beta, beta + 255) * alpha,
    "Reshape": _reshape,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Slice": _slice,
    "Interleave": _interleave,
    "Expand": _expand,
    "Pad": _pad,
    "Shape": lambda x: np.array(x.shape, np.int64),
    "Cast": lambda x, to: x.astype(to),
    # Places change no answer here: half storage is a loss, not a meaning.
    **dict.fromkeys(("Identity", *COPIES), lambda x, **_: x),
}
