"""The reference interpreter: each operator in plain numpy. It defines what a graph means."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from .errors import ConversionError
from .graph import Array, Graph, Node, Port
from .operators import COPIES
from .windows import Window, slide, spread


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


def _taps(x: Array, rows: Window, columns: Window, fill: float) -> Iterator[Array]:
    """For each position in the kernel, what it sees from every window."""
    pads = [
        (w.before, max(w.reach - w.before - size, 0))
        for w, size in zip((rows, columns), x.shape[-2:], strict=True)
    ]
    if np.any(pads):
        x = np.pad(x, [(0, 0)] * (x.ndim - 2) + pads, constant_values=fill)
    for i, j in product(range(rows.kernel), range(columns.kernel)):
        yield x[..., rows.tap(i), columns.tap(j)]


def _windows(x: Array, kernel: Sequence[int], window: Mapping[str, Any]) -> tuple[Window, Window]:
    return slide(x.shape[2], kernel[0], 0, window), slide(x.shape[3], kernel[1], 1, window)


def _conv(
    x: Array, weight: Array, bias: Array | None = None, *residual: Array, group: int, **window: Any
) -> Array:
    channels, depth = weight.shape[:2]
    rows, columns = _windows(x, weight.shape[2:], window)
    batch = len(x)
    # Tap first, and contiguous, or numpy multiplies without BLAS.
    filters = np.moveaxis(weight.reshape(group, channels // group, depth, -1), -1, 0).copy()
    y = np.zeros((batch, group, channels // group, rows.count * columns.count), np.float32)
    for w, tap in zip(filters, _taps(x, rows, columns, 0), strict=True):
        seen = np.ascontiguousarray(tap).reshape(batch, group, depth, y.shape[-1])
        y += w * seen if depth == 1 else w @ seen
    image = y.reshape(batch, channels, rows.count, columns.count)
    return sum(residual, image if bias is None else image + bias[:, None, None])


def _conv_int8(
    x: Array, weight: Array, bias: Array, factor: Array, lowest: Array, *rest: Array, **window: Any
) -> Array:
    low = lowest[:, None, None]
    levels = np.clip(np.rint(x * factor[:, None, None]), low, low + 255)
    return _conv(levels, weight, bias, *rest, group=1, **window)


def _conv_transpose(
    x: Array, weight: Array, bias: Array | None = None, *, group: int, **window: Any
) -> Array:
    batch, _, height, width = x.shape
    rows = spread(height, weight.shape[2], 0, window)
    columns = spread(width, weight.shape[3], 1, window)
    bottom, right = rows.reach - rows.after, columns.reach - columns.after
    size = max(rows.reach, bottom), max(columns.reach, right)
    y = np.zeros((batch, weight.shape[1] * group, *size), np.float32)
    seen = x.reshape(batch, group, len(weight) // group, height * width)
    for i, j in product(range(rows.kernel), range(columns.kernel)):
        w = weight[:, :, i, j].reshape(group, -1, weight.shape[1]).swapaxes(1, 2).copy()
        y[..., rows.tap(i), columns.tap(j)] += (w @ seen).reshape(batch, -1, height, width)
    image = y[..., rows.before : bottom, columns.before : right]
    return image if bias is None else image + bias[:, None, None]


def _max_pool(x: Array, *, kernel: Sequence[int], **window: Any) -> Array:
    return np.asarray(np.max(list(_taps(x, *_windows(x, kernel, window), -np.inf)), axis=0))


def _average_pool(
    x: Array, *, kernel: Sequence[int], count_include_pad: int, **window: Any
) -> Array:
    rows, columns = _windows(x, kernel, window)

    def counts(w: Window, size: int) -> Array:
        seen = np.add.outer(np.arange(w.count) * w.stride - w.before, np.arange(w.kernel))
        low, high = (-w.before, size + w.after) if count_include_pad else (0, size)
        return np.asarray(((seen >= low) & (seen < high)).sum(axis=1), np.float32)

    total = np.sum(list(_taps(x, rows, columns, 0)), axis=0)
    return np.asarray(total / np.outer(counts(rows, x.shape[2]), counts(columns, x.shape[3])))


_ROUNDINGS: Mapping[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
}


def _resize(
    x: Array,
    size: Array | None = None,
    *,
    scales: Sequence[float],
    mode: str,
    coordinates: str,
    rounding: str,
) -> Array:
    for axis in (2, 3):
        # In float32, as runtimes do it: the rounding decides which neighbour is nearest.
        old = x.shape[axis]
        scale = np.float32(scales[axis - 2])
        new = int(old * scale) if size is None else int(size[axis - 2])
        if size is not None:
            scale = np.float32(new) / old
        at: Array = np.arange(new, dtype=np.float32)
        if coordinates == "align_corners":
            at = at * (old - 1) / max(new - 1, 1)
        elif coordinates == "asymmetric":
            at = at / scale
        elif coordinates == "half_pixel" or new > 1:
            at = (at + 0.5) / scale - 0.5
        at = np.clip(at, 0, old - 1)
        if mode == "nearest":
            x = x.take(_ROUNDINGS[rounding](at).astype(int), axis)
        else:
            low = at.astype(int)
            share = (at - np.floor(at)).reshape(-1, *[1] * (3 - axis))
            x = x.take(low, axis) * (1 - share) + x.take(np.minimum(low + 1, old - 1), axis) * share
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
    from scipy.special import erf  # Slow to import, and few models need it.

    return np.asarray(erf(x))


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
    "Conv": _conv,
    "ConvInt8": _conv_int8,
    "ConvTranspose": _conv_transpose,
    "MatMul": lambda a, b, bias=0: a @ b + bias,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "ReduceMean": lambda x, axes: x.mean(axes, np.float64, keepdims=True).astype(np.float32),
    "ReduceMax": lambda x, axes: x.max(axes, keepdims=True),
    "Resize": _resize,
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
