"""Operations that both source formats have, spelled in the graph's few operators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, groupby, pairwise
from typing import Any

import numpy as np

from ..build import GraphBuilder, Operand
from ..deferred import mapped
from ..errors import ConversionError
from ..folding import LARGEST_GROWN
from ..graph import Array
from ..shapes import volume

END = 2**62
"""A slice bound beyond any size."""

_MOST_SLICES = 64

Size = int | str
"""A number, or a tensor of one int64 that is worked out at run time."""


def rank(b: GraphBuilder, x: str) -> int:
    return len(b.shape(x))


def positive(axis: int, count: int) -> int:
    """An axis that may be counted from the end."""
    if not -count <= axis < count:
        raise ConversionError(f"axis {axis} is not among {count} axes")
    return int(axis) % count


def vector(b: GraphBuilder, parts: Sequence[Size]) -> str:
    """Numbers and the elements of int64 tensors, in a row."""
    if not any(isinstance(part, str) for part in parts):
        return b.constant(np.array(parts, np.int64))
    rows = [
        (part if rank(b, part) == 1 else b.add("Reshape", part, [-1]))
        if isinstance(part, str)
        else b.constant([int(part)])
        for part in parts
    ]
    return rows[0] if len(rows) == 1 else b.add("Concat", *rows)


def elements(b: GraphBuilder, row: str) -> list[Size]:
    """The opposite of `vector`."""
    if (value := b.value(row)) is not None:
        return list(value.tolist())
    (length,) = b.shape(row)
    if length is None or length > _MOST_SLICES:
        raise ConversionError("a list of sizes must be short, and have a fixed length")
    return [row] if length == 1 else [cut(b, row, 0, i, i + 1) for i in range(length)]


def size_of(b: GraphBuilder, x: str, axes: Sequence[int]) -> Size:
    """The product of the sizes of some axes."""
    if (known := volume([b.shape(x)[axis] for axis in axes])) is not None:
        return known
    sizes = [cut(b, b.add("Shape", x), 0, axis, axis + 1) for axis in axes]
    return reduce(lambda left, right: b.add("Mul", left, right), sizes)


def filled(b: GraphBuilder, shape: str, value: Array) -> str:
    sizes = b.value(shape)
    if sizes is None or math.prod(sizes.tolist()) > LARGEST_GROWN:
        return b.add("Expand", value, shape)
    return b.constant(mapped(lambda each: each, np.asarray(value), shape=tuple(sizes.tolist())))


def cast(b: GraphBuilder, x: str, dtype: str) -> str:
    """Sizes fit any wide integer, and float64 is taken as float32."""
    to = {"int32": "int64", "float64": "float32"}.get(dtype, dtype)
    if to not in ("float32", "int64"):
        raise ConversionError(f"the type {dtype} is not supported")
    return x if b.dtype(x) == to else b.add("Cast", x, to=to)


def cut(b: GraphBuilder, x: str, axis: int, start: Size, end: Size, step: int = 1) -> str:
    bounds = vector(b, [start]), vector(b, [end])
    return b.add("Slice", x, *bounds, axis=positive(axis, rank(b, x)), step=step)


def split(b: GraphBuilder, x: str, axis: int, sizes: Sequence[int], count: int) -> list[str]:
    """Into parts of `sizes`, one of which may be -1; with no sizes, into `count` equal parts."""
    bounds: list[Size]
    if -1 in sizes:
        at = sizes.index(-1)
        from_end = [-sum(sizes[i:]) for i in range(at + 1, len(sizes))]
        bounds = [0, *accumulate(sizes[:at]), *from_end, END]
    elif sizes:
        bounds = [0, *accumulate(sizes)]
    elif isinstance(total := size_of(b, x, [positive(axis, rank(b, x))]), int):
        bounds = [-(-total // count) * index for index in range(count + 1)]
    else:
        each = b.add("Div", b.add("Add", total, count - 1), count)
        bounds = [b.add("Mul", each, index) for index in range(count + 1)]
    return [cut(b, x, axis, start, end) for start, end in pairwise(bounds)]


def regroup(b: GraphBuilder, x: str, groups: Sequence[Sequence[int]]) -> str:
    """Reshape so that each new axis joins a group of old ones; an empty group has size 1."""
    if [list(group) for group in groups] == [[axis] for axis in range(rank(b, x))]:
        return x
    sizes: list[Size] = []
    for axis, group in enumerate(groups):
        if list(group) == [axis]:
            sizes.append(0)
        elif -1 not in sizes and volume([b.shape(x)[old] for old in group]) is None:
            sizes.append(-1)
        else:
            sizes.append(size_of(b, x, group))
    return b.add("Reshape", x, vector(b, sizes))


def squeeze(b: GraphBuilder, x: str, axes: Sequence[int]) -> str:
    dropped = {positive(axis, rank(b, x)) for axis in axes}
    return regroup(b, x, [[axis] for axis in range(rank(b, x)) if axis not in dropped])


def unit_axes(b: GraphBuilder, x: str) -> list[int]:
    if None in b.shape(x):
        raise ConversionError("the axes must be named where sizes are dynamic")
    return [axis for axis, size in enumerate(b.shape(x)) if size == 1]


def unsqueeze(b: GraphBuilder, x: str, axes: Sequence[int]) -> str:
    """`axes` are positions in the result."""
    count = rank(b, x) + len(axes)
    groups = [[axis] for axis in range(rank(b, x))]
    for axis in sorted(positive(axis, count) for axis in axes):
        groups.insert(axis, [])
    return regroup(b, x, groups)


def concat(b: GraphBuilder, parts: Sequence[str], axis: int) -> str:
    return b.add("Concat", *parts, axis=positive(axis, rank(b, parts[0])))


def gather(b: GraphBuilder, x: str, indices: Array, axis: int) -> str:
    """As slices, one for each run of adjacent indices."""
    axis = positive(axis, rank(b, x))
    if (table := b.fixed(x)) is not None:
        if indices.size * table.size > max(LARGEST_GROWN, table.size) * table.shape[axis]:
            raise ConversionError("it repeats a constant too many times")
        return b.constant(np.asarray(table).take(indices, axis))
    runs = _runs(indices.ravel().tolist())
    if len(runs) > _MOST_SLICES:
        raise ConversionError(f"more than {_MOST_SLICES} runs of indices are not supported")
    parts = [cut(b, x, axis, run[0], run[-1] + 1 or END) for run in runs]
    y = parts[0] if len(parts) == 1 else concat(b, parts, axis)
    if indices.ndim < 2:
        return y if indices.ndim else squeeze(b, y, [axis])
    tail = [size_of(b, x, [later]) for later in range(axis + 1, rank(b, x))]
    return b.add("Reshape", y, vector(b, [*[0] * axis, *indices.shape, *tail]))


def _runs(numbers: Sequence[int]) -> list[list[int]]:
    """Split where a number is not one more than the last, and between -1 and 0."""
    runs = groupby(enumerate(numbers), lambda pair: (pair[1] - pair[0], pair[1] < 0))
    return [[number for _, number in run] for _, run in runs]


def swap_last(b: GraphBuilder, x: str) -> str:
    last = rank(b, x) - 1
    return b.add("Transpose", x, perm=(*range(last - 1), last, last - 1)) if last > 0 else x


def matmul(b: GraphBuilder, left: str, right: str) -> str:
    """As numpy's: either side may be a vector."""
    dropped = []
    if rank(b, left) == 1:
        left, dropped = unsqueeze(b, left, [0]), [-2]
    if rank(b, right) == 1:
        right, dropped = unsqueeze(b, right, [1]), [*dropped, -1]
    return squeeze(b, b.add("MatMul", left, right), dropped)


def scale(b: GraphBuilder, x: str, factor: float, offset: float = 0) -> str:
    if factor != 1:
        x = b.add("Mul", x, np.array(factor, b.dtype(x)))
    return b.add("Add", x, np.array(offset, b.dtype(x))) if offset else x


def by_channel(b: GraphBuilder, x: str, values: Array) -> Array:
    """Shaped so as to broadcast along axis 1 of `x`."""
    return values.reshape(-1, *[1] * (rank(b, x) - 2))


def batch_norm(b: GraphBuilder, x: str, parameters: Sequence[Array], epsilon: float) -> str:
    gain, bias, mean, variance = (by_channel(b, x, p).astype(np.float64) for p in parameters)
    factor = gain / np.sqrt(variance + epsilon)
    return b.add("Add", b.add("Mul", x, factor), bias - mean * factor)


def layer_norm(
    b: GraphBuilder, x: str, axis: int, gain: Array | None, bias: Array | None, epsilon: float
) -> str:
    """Over all the axes from `axis` on."""
    axis = positive(axis, rank(b, x))
    given = next((p.size for p in (gain, bias) if p is not None), None)
    length = volume(b.shape(x)[axis:]) or given
    if length is None:
        raise ConversionError("the normalised axes must have fixed sizes")
    gain = np.ones(length) if gain is None else gain.ravel()
    bias = np.zeros(length) if bias is None else bias.ravel()
    return over_tail(b, "LayerNorm", x, axis, gain, bias, epsilon=epsilon)


def over_tail(
    b: GraphBuilder, op: str, x: str, first: int, *operands: Operand, **attributes: Any
) -> str:
    """Apply an operator with the axes from `first` on joined into one."""
    rows = regroup(b, x, [*([axis] for axis in range(first)), range(first, rank(b, x))])
    y = b.add(op, rows, *operands, **attributes)
    if rows == x:
        return y
    sizes = [0] * first + [size_of(b, x, [axis]) for axis in range(first, rank(b, x))]
    return b.add("Reshape", y, vector(b, sizes))


def reduction(b: GraphBuilder, kind: str, x: str, axes: Sequence[int], keep: bool) -> str:
    """The `mean`, `sum` or `max` over `axes`, or with none, over all."""
    axes = sorted({positive(axis, rank(b, x)) for axis in axes}) or range(rank(b, x))
    y = x
    for run in _runs(axes):
        y = b.add("ReduceMax" if kind == "max" else "ReduceMean", y, axes=run)
    if kind == "sum":
        count = size_of(b, x, axes)
        y = b.add("Mul", y, float(count) if isinstance(count, int) else cast(b, count, "float32"))
    return y if keep else squeeze(b, y, axes)


def prelu(b: GraphBuilder, x: str, slope: Array) -> str:
    if slope.size == 1:
        return b.add("LeakyRelu", x, alpha=slope.item())
    negative = b.add("Clip", x, alpha=-np.inf, beta=0)
    return b.add("Add", b.add("Relu", x), b.add("Mul", negative, slope))


def pad(b: GraphBuilder, x: str, sides: Sequence[tuple[int, int]], mode: str, value: float) -> str:
    """`sides` has a pair for each axis; a negative number crops."""
    for axis, (before, after) in enumerate(sides):
        if min(before, after) < 0:
            x = cut(b, x, axis, max(-before, 0), after if after < 0 else END)
    added = np.maximum(sides, 0).T
    return (
        b.add("Pad", x, before=added[0], after=added[1], mode=mode, value=value)
        if added.any()
        else x
    )


def tile(b: GraphBuilder, x: str, counts: Sequence[Size]) -> str:
    x = unsqueeze(b, x, range(len(counts) - rank(b, x)))
    counts = [*[1] * (rank(b, x) - len(counts)), *counts]
    for axis, count in enumerate(counts):
        if count == 1:
            continue
        if b.shape(x)[axis] == 1:
            x = b.add("Expand", x, vector(b, [count, *[1] * (len(counts) - axis - 1)]))
        elif isinstance(count, int) and count <= _MOST_SLICES:
            x = concat(b, [x] * count, axis)
        else:
            raise ConversionError(
                "only an axis of size 1 can be repeated a varying or large number of times"
            )
    return x


def group_norm(
    b: GraphBuilder, x: str, groups: int, gain: Array, bias: Array, epsilon: float
) -> str:
    rows = b.add("Reshape", x, [0, groups, -1])
    centred = b.add("Sub", rows, b.add("ReduceMean", rows, axes=[2]))
    variance = b.add("ReduceMean", b.add("Mul", centred, centred), axes=[2])
    unit = b.add("Div", centred, b.add("Sqrt", b.add("Add", variance, float(epsilon))))
    y = b.add("Reshape", unit, b.add("Shape", x))
    return b.add("Add", b.add("Mul", y, by_channel(b, x, gain)), by_channel(b, x, bias))


def depth_to_space(b: GraphBuilder, x: str, block: int, channels_first: bool) -> str:
    height, width = size_of(b, x, [2]), size_of(b, x, [3])
    depth = int(b.shape(x)[1] or 0) // block**2
    parts = [depth, block, block] if channels_first else [block, block, depth]
    cells = b.add("Reshape", x, vector(b, [0, *parts, height, width]))
    order = (0, 1, 4, 2, 5, 3) if channels_first else (0, 3, 4, 1, 5, 2)
    return regroup(b, b.add("Transpose", cells, perm=order), [[0], [1], [2, 3], [4, 5]])
