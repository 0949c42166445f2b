"""What a generated model is made of: for each operator, its choices and how it joins a graph.

Every tensor has four axes. Choices shrink towards the plainest form of their operator. Forms on
which sound runtimes disagree, such as a resize that lands halfway between pixels, are left out.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.graph import Array


class MisfitError(Exception):
    """The layer cannot follow this tensor."""


@dataclass(frozen=True)
class Site:
    """Where a layer is added."""

    builder: GraphBuilder
    x: str
    values: Sequence[Array]  # of x, in each sample
    earlier: tuple[str, ...]  # the tensors with x's height and width, x first
    rng: np.random.Generator

    def size(self, axis: int) -> int:
        if (size := self.builder.shape(self.x)[axis]) is None:
            raise MisfitError
        return size

    def weights(self, *shape: int, fan_in: int = 1) -> Array:
        return self.rng.normal(0, fan_in**-0.5, shape)

    def other(self, back: int) -> str:
        return self.earlier[back % len(self.earlier)]


@dataclass(frozen=True)
class Layer:
    add: Callable[..., str]
    choices: Mapping[str, st.SearchStrategy[Any]]


# Around the widths of vector units, where the tails of loops are.
CHANNELS = st.sampled_from((1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 33, 48))


def _pair(low: int, high: int) -> st.SearchStrategy[tuple[int, int]]:
    """Often square, since that is what runtimes have their special kernels for."""
    size = st.integers(low, high)
    return size.map(lambda each: (each, each)) | st.tuples(size, size)


def _pads(kernel: tuple[int, int], padding: str) -> tuple[int, ...]:
    halves = tuple(size // 2 for size in kernel)
    return {"none": (0, 0, 0, 0), "half": halves * 2, "end": (0, 0, *halves)}[padding]


_WINDOW = {
    "kernel": st.sampled_from(((1, 1), (3, 3), (2, 2), (5, 5))) | _pair(1, 5),
    "strides": _pair(1, 3),
    "padding": st.sampled_from(("none", "half", "end")),
}
_FILTERS = {
    **_WINDOW,
    "out": CHANNELS,
    "grouping": st.sampled_from(("dense", "depthwise", "grouped")),
    "bias": st.booleans(),
}


def _filter(
    op: str,
    site: Site,
    *,
    kernel: tuple[int, int],
    padding: str,
    out: int,
    grouping: str,
    bias: bool,
    **window: Any,
) -> str:
    channels = site.size(1)
    divisor = next((each for each in range(2, channels) if channels % each == 0), channels)
    group = {"dense": 1, "depthwise": channels, "grouped": divisor}[grouping]
    out = channels if grouping == "depthwise" else group * -(-out // group)
    shape = (out, channels // group) if op == "Conv" else (channels, out // group)
    weights = [site.weights(*shape, *kernel, fan_in=channels // group * kernel[0] * kernel[1])]
    weights += [site.weights(out)] if bias else []
    pads = _pads(kernel, padding)
    return site.builder.add(op, site.x, *weights, group=group, pads=pads, **window)


def _pool(
    op: str,
    site: Site,
    *,
    kernel: tuple[int, int],
    strides: tuple[int, int],
    padding: str,
    ceil_mode: bool,
    **more: bool,
) -> str:
    # Frameworks differ on a last window that starts outside the input.
    ceil_mode &= padding == "none" and strides[0] <= kernel[0] and strides[1] <= kernel[1]
    window = {"kernel": kernel, "strides": strides, "pads": _pads(kernel, padding)}
    return site.builder.add(op, site.x, **window, ceil_mode=ceil_mode, **more)


def _resize(site: Site, *, scales: tuple[int, int], linear: bool) -> str:
    how = {"mode": "linear", "coordinates": "half_pixel"} if linear else {}
    return site.builder.add("Resize", site.x, scales=scales, **how)


def _arithmetic(op: str, site: Site, *, operand: int | tuple[int, ...], swap: bool) -> str:
    """With an earlier tensor, or with a constant that spans some axes and broadcasts on others."""
    if isinstance(operand, int):
        other = site.other(operand + 1)
        if op == "Div" or other == site.x:
            raise MisfitError
        return site.builder.add(op, *(other, site.x)[:: 1 if swap else -1])
    shape = [
        site.size(axis) if axis in operand else 1 for axis in range(min(operand, default=4), 4)
    ]
    constant = site.weights(*shape)
    if op == "Div":
        return site.builder.add(op, site.x, constant + np.sign(constant))
    return site.builder.add(op, *(constant, site.x)[:: 1 if swap else -1])


def _slice(site: Site, *, axis: int, start: int, step: int) -> str:
    return site.builder.add("Slice", site.x, [start], [2**31 - 1], axis=axis, step=step)


def _matmul(site: Site, *, out: int | None) -> str:
    if out is None:  # as attention does
        flipped = site.builder.add("Transpose", site.x, perm=(0, 1, 3, 2))
        return site.builder.add("Mul", site.builder.add("MatMul", site.x, flipped), 1 / 16)
    return site.builder.add("MatMul", site.x, site.weights(site.size(3), out, fan_in=site.size(3)))


def _layer_norm(site: Site) -> str:
    # Normalising a row that is nearly constant turns rounding into the whole answer.
    if min(x.std(-1).min() for x in site.values) < 0.01:
        raise MisfitError
    size = site.size(3)
    return site.builder.add("LayerNorm", site.x, site.weights(size), site.weights(size))


def _plain(op: str, site: Site, /, **attributes: Any) -> str:
    return site.builder.add(op, site.x, **attributes)


_POOLING = {**_WINDOW, "ceil_mode": st.booleans()}
_ARITHMETIC = {
    "operand": st.sampled_from(((), (1,), (3,), (2, 3), (1, 3), (1, 2, 3))) | st.integers(0, 2),
    "swap": st.booleans(),
}
_ACTIVATIONS: Mapping[str, Mapping[str, Any]] = {
    "Relu": {},
    "Clip": {"alpha": 0, "beta": 6},
    "LeakyRelu": {"alpha": 0.1},
    "Sigmoid": {},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "HardSwish": {"alpha": 1 / 6, "beta": 0.5},
    "Swish": {},
    "Tanh": {},
}

LAYERS: Mapping[str, Layer] = {
    **{op: Layer(partial(_plain, op, **fixed), {}) for op, fixed in _ACTIVATIONS.items()},
    **{op: Layer(partial(_arithmetic, op), _ARITHMETIC) for op in ("Add", "Sub", "Mul", "Div")},
    "Conv": Layer(partial(_filter, "Conv"), {**_FILTERS, "dilations": _pair(1, 2)}),
    "ConvTranspose": Layer(partial(_filter, "ConvTranspose"), _FILTERS),
    "MaxPool": Layer(partial(_pool, "MaxPool"), _POOLING),
    "AveragePool": Layer(
        partial(_pool, "AveragePool"), {**_POOLING, "count_include_pad": st.booleans()}
    ),
    "ReduceMean": Layer(
        partial(_plain, "ReduceMean"), {"axes": st.sampled_from(((2, 3), (3,), (1,)))}
    ),
    "Resize": Layer(_resize, {"scales": _pair(2, 3), "linear": st.booleans()}),
    "MatMul": Layer(_matmul, {"out": CHANNELS | st.none()}),
    "Softmax": Layer(partial(_plain, "Softmax"), {"axis": st.sampled_from((3, 1, 2))}),
    "LayerNorm": Layer(_layer_norm, {}),
    "Concat": Layer(
        lambda site, back, axis: site.builder.add("Concat", site.x, site.other(back), axis=axis),
        {"back": st.integers(0, 3), "axis": st.integers(1, 3)},
    ),
    "Slice": Layer(
        _slice, {"axis": st.integers(1, 3), "start": st.integers(0, 3), "step": st.integers(1, 2)}
    ),
    "Transpose": Layer(
        partial(_plain, "Transpose"),
        {"perm": st.sampled_from(((0, 1, 3, 2), (0, 2, 1, 3), (0, 2, 3, 1), (0, 3, 1, 2)))},
    ),
    "Reshape": Layer(
        lambda site, shape: site.builder.add("Reshape", site.x, shape),
        {"shape": st.sampled_from(((0, 0, 1, -1), (0, 0, -1, 1), (0, -1, 1, 1)))},
    ),
}
