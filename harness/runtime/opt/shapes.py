"""What is known of each tensor before the graph runs. Working it out also checks each node."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from .deferred import Constant
from .errors import ConversionError
from .graph import Array, Graph, Node, Shape, spell
from .operators import BINARY, OPERATORS
from .reference import evaluate
from .windows import slide, spread

_LONGEST_FOLLOWED = 16


@dataclass(frozen=True, eq=False)
class Fact:
    dtype: str
    shape: Shape
    elements: Array | None = None
    """Of a small int64 tensor, such as a shape. They are floats, so that NaN can stand for an
    unknown size and pass through the reference's arithmetic."""

    @staticmethod
    def of(constant: Constant) -> Fact:
        followed = constant.dtype == np.int64 and constant.size <= _LONGEST_FOLLOWED
        elements = np.asarray(constant, float) if followed else None
        return Fact(constant.dtype.name, constant.shape, elements)

    @property
    def sizes(self) -> Shape:
        """The elements of a vector, read as a shape."""
        if len(self.shape) != 1 or self.shape[0] is None or self.shape[0] > _LONGEST_FOLLOWED:
            raise ConversionError(f"a shape is a short vector, not {spell(self.shape)}")
        if self.elements is None:
            return (None,) * self.shape[0]
        return tuple(None if math.isnan(size) else int(size) for size in self.elements)

    @property
    def value(self) -> Array | None:
        """The whole tensor, where every element is known."""
        if self.elements is None or not np.isfinite(self.elements).all():
            return None
        return np.asarray(np.clip(self.elements, -(2**62), 2**62), np.int64)


def infer(graph: Graph) -> dict[str, Fact]:
    facts = {name: Fact.of(value) for name, value in graph.expanded().constants.items()}
    facts |= {port.name: Fact(port.dtype, port.shape) for port in graph.inputs}
    for node in graph.nodes:
        facts[node.output] = infer_node(node, [facts[name] for name in node.inputs])
    return facts


def infer_node(node: Node, inputs: Sequence[Fact]) -> Fact:
    """Raises `ConversionError` if the node cannot take such inputs."""
    _check_types(node, inputs)
    shape = _RULES.get(node.op, _unchanged)(node.attributes, *inputs)
    if node.op == "Shape":
        return Fact("int64", shape, np.array(inputs[0].shape, float))
    dtype = node.attributes["to"] if node.op == "Cast" else inputs[0].dtype
    known = [fact.elements for fact in inputs if fact.elements is not None]
    indices_known = all(fact.value is not None for fact in inputs[1:])
    if (
        dtype == "int64"
        and len(known) == len(inputs)
        and node.op != "Cast"
        and (volume(shape) or 0) <= _LONGEST_FOLLOWED
        and (indices_known or node.op not in _INDEXED)
    ):
        return Fact(dtype, shape, np.trunc(evaluate(node, known)))
    return Fact(dtype, shape)


# Every input of these after the first is int64.
_INDEXED = ("Reshape", "Slice", "Resize", "Expand")


def _check_types(node: Node, inputs: Sequence[Fact]) -> None:
    first = inputs[0].dtype
    _require(first == "float32" or OPERATORS[node.op].integers, f"{first} is not supported")
    rest = "int64" if node.op in _INDEXED else first
    for fact in inputs[1:]:
        _require(fact.dtype == rest, f"an input is {fact.dtype} where {rest} is needed")


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ConversionError(complaint)


def _agree(a: int | None, b: int | None, what: str) -> int | None:
    _require(None in (a, b) or a == b, f"{what} differ: {a} and {b}")
    return b if a is None else a


def broadcast(a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    what = f"the sizes of {spell(a)} and {spell(b)}"
    return tuple(n if m == 1 else m if n == 1 else _agree(m, n, what) for m, n in pairs)[::-1]


def volume(shape: Sequence[int | None]) -> int | None:
    sizes = [size for size in shape if size is not None]
    return math.prod(sizes) if len(sizes) == len(shape) else None


Attributes = Mapping[str, Any]


def _unchanged(a: Attributes, x: Fact) -> Shape:
    return x.shape


def _check_window(a: Attributes, x: Fact, kernel: Sequence[Any]) -> None:
    _require(len(x.shape) == 4, f"the input must have 4 axes, not {spell(x.shape)}")
    for sizes in (kernel, a["strides"], a.get("dilations", (1, 1))):
        _require(len(sizes) == 2 and min(sizes) > 0, f"{list(sizes)} is not two positive sizes")
    _require(len(a["pads"]) == 4 and min(a["pads"]) >= 0, f"bad pads {list(a['pads'])}")


def _slid(a: Attributes, x: Fact, kernel: Sequence[Any]) -> Shape:
    _check_window(a, x, kernel)
    return tuple(n and slide(n, kernel[axis], axis, a).count for axis, n in enumerate(x.shape[2:]))


def _check_bias(bias: Fact | None, length: int | None) -> None:
    if bias:
        _require(bias.shape == (length,), f"{spell(bias.shape)} is not a vector of {length}")


def _conv(a: Attributes, x: Fact, weight: Fact, bias: Fact | None = None, *_: Fact) -> Shape:
    image = _slid(a, x, weight.shape[2:])
    channels, depth = weight.shape[0] or 0, weight.shape[1] or 0
    _require(a["group"] > 0 and channels % a["group"] == 0, f"bad group {a['group']}")
    _agree(x.shape[1], depth * a["group"], "the channels of input and weight")
    _check_bias(bias, channels)
    return (x.shape[0], channels, *image)


def _conv_transpose(a: Attributes, x: Fact, weight: Fact, bias: Fact | None = None) -> Shape:
    _check_window(a, x, weight.shape[2:])
    depth, each, *kernel = (size or 0 for size in weight.shape)
    _require(a["group"] > 0 and depth % a["group"] == 0, f"bad group {a['group']}")
    _agree(x.shape[1], depth, "the channels of input and weight")
    _check_bias(bias, each * a["group"])
    windows = [spread(n, kernel[i], i, a) if n else None for i, n in enumerate(x.shape[2:])]
    image = [w.reach - w.before - w.after if w else None for w in windows]
    return (x.shape[0], each * a["group"], *image)


def _matmul(_: Attributes, a: Fact, b: Fact, bias: Fact | None = None) -> Shape:
    _require(min(len(a.shape), len(b.shape)) >= 2, "a matrix must have 2 axes or more")
    _agree(a.shape[-1], b.shape[-2], "the matrices' inner sizes")
    _check_bias(bias, b.shape[-1])
    return (*broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])


def _pool(a: Attributes, x: Fact) -> Shape:
    return (*x.shape[:2], *_slid(a, x, a["kernel"]))


def _reduce(a: Attributes, x: Fact) -> Shape:
    return tuple(1 if axis in a["axes"] else size for axis, size in enumerate(x.shape))


def _resize(a: Attributes, x: Fact, size: Fact | None = None) -> Shape:
    _require(len(x.shape) == 4, f"the input must have 4 axes, not {spell(x.shape)}")
    _require(size is None or size.shape == (2,), "the size must be a height and a width")
    _require(all(0 < scale < math.inf for scale in a["scales"]), f"bad scales {a['scales']}")
    scaled = (n and int(n * np.float32(s)) for n, s in zip(x.shape[2:], a["scales"], strict=True))
    return (*x.shape[:2], *(size.sizes if size else scaled))


def _layer_norm(_: Attributes, x: Fact, scale: Fact, bias: Fact) -> Shape:
    length = _agree(x.shape[-1], volume(scale.shape), "the lengths of input and scale")
    _check_bias(scale, length)
    _check_bias(bias, length)
    return (*x.shape[:-1], length)


def _reshape(_: Attributes, x: Fact, shape: Fact) -> Shape:
    sizes = shape.sizes
    complaint = f"{spell(x.shape)} cannot be reshaped to {spell(sizes)}"
    _require(sizes.count(-1) <= 1 and 0 not in sizes[len(x.shape) :], complaint)
    _require(all(size is None or size >= -1 for size in sizes), complaint)
    # Copied axes cancel, so -1 can be known even where they are not.
    have = volume([size for axis, size in enumerate(x.shape) if sizes[axis : axis + 1] != (0,)])
    taken = volume([size for size in sizes if size not in (0, -1)])
    rest = None
    if have is not None and taken is not None:
        rest = have // taken
        _require(have % taken == 0 and (-1 in sizes or rest == 1), complaint)
    return tuple(x.shape[i] if n == 0 else rest if n == -1 else n for i, n in enumerate(sizes))


def _transpose(a: Attributes, x: Fact) -> Shape:
    _require(sorted(a["perm"]) == list(range(len(x.shape))), f"bad order {list(a['perm'])}")
    return tuple(x.shape[axis] for axis in a["perm"])


def _concat(a: Attributes, *parts: Fact) -> Shape:
    axis, shape = a["axis"], list(parts[0].shape)
    for part in parts[1:]:
        _agree(len(shape), len(part.shape), "the parts' numbers of axes")
        for i, (m, n) in enumerate(zip(shape, part.shape, strict=True)):
            joined = None if m is None or n is None else m + n
            shape[i] = joined if i == axis else _agree(m, n, "the parts' sizes")
    return tuple(shape)


def _slice(a: Attributes, x: Fact, start: Fact, end: Fact) -> Shape:
    axis = a["axis"]
    _require(a["step"] and start.shape == end.shape == (1,), "bad bounds")
    size, (first,), (last,) = x.shape[axis], start.sizes, end.sizes
    count = None
    if size is not None and first is not None and last is not None:
        count = len(range(size)[first : last : a["step"]])
    return (*x.shape[:axis], count, *x.shape[axis + 1 :])


def _expand(_: Attributes, x: Fact, shape: Fact) -> Shape:
    _require(
        all(size is None or size > 0 for size in shape.sizes), f"bad shape {spell(shape.sizes)}"
    )
    return broadcast(x.shape, shape.sizes)


def _pad(a: Attributes, x: Fact) -> Shape:
    sides = a["before"] + a["after"]
    _require(
        len(a["before"]) == len(a["after"]) == len(x.shape) and min(sides) >= 0,
        f"bad pads {list(sides)}",
    )
    return tuple(n and n + i + j for n, i, j in zip(x.shape, a["before"], a["after"], strict=True))


def _elementwise(_: Attributes, a: Fact, b: Fact) -> Shape:
    return broadcast(a.shape, b.shape)


_RULES: Mapping[str, Callable[..., Shape]] = {
    "Conv": _conv,
    "ConvInt8": lambda a, *inputs: _conv({**a, "group": 1}, *inputs),
    "ConvTranspose": _conv_transpose,
    "MatMul": _matmul,
    "MaxPool": _pool,
    "AveragePool": _pool,
    "ReduceMean": _reduce,
    "ReduceMax": _reduce,
    "Resize": _resize,
    "LayerNorm": _layer_norm,
    **dict.fromkeys(BINARY, _elementwise),
    "Reshape": _reshape,
    "Transpose": _transpose,
    "Concat": _concat,
    "Slice": _slice,
    "Interleave": lambda _, *parts: _concat({"axis": 1}, *parts),
    "Expand": _expand,
    "Pad": _pad,
    "Shape": lambda _, x: (len(x.shape),),
}
