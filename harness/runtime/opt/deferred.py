"""Constants that are worked out a tile at a time, so that no large one is ever held whole."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Sizes = tuple[int, ...]
Box = tuple[slice, ...]
"""A part of a tensor: a start and a stop within each axis."""

TILE = 2**20
"""The most elements that are worked on at once."""

SMALL = 1024
"""A constant of up to so many elements is always a plain array."""

# Each read repeats every step that led to the constant, and shared steps would multiply.
_MOST_STEPS = 64


@dataclass(frozen=True, eq=False)
class Deferred:
    """`np.asarray` gives the whole of it."""

    shape: Sizes
    dtype: np.dtype[Any]
    read: Callable[[Box], Array]
    steps: int = 1
    reshape: Callable[[Sizes], Constant] | None = None
    """Where tiles of another shape would be as cheap to read."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, box: Box) -> Array:
        return self.read(box)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        whole = np.empty(self.shape, dtype or self.dtype)
        for box in tiles(self.shape) if self.size else ():
            whole[box] = self[box]
        return whole


Constant = Array | Deferred


def settled(constant: Deferred) -> Constant:
    """As an array, where deferring would gain nothing."""
    keep = constant.size > SMALL and constant.steps <= _MOST_STEPS
    return constant if keep else np.asarray(constant)


def tiles(shape: Sizes) -> Iterator[Box]:
    """Boxes that cover a tensor. Near to square, they are as quick to read transposed as not."""
    left = [tuple(slice(0, size) for size in shape)]
    while left:
        sizes = sizes_of(box := left.pop())
        if math.prod(sizes) <= TILE:
            yield box
            continue
        axis = sizes.index(max(sizes))
        middle = box[axis].start + sizes[axis] // 2
        left += [
            _along(box, axis, middle, box[axis].stop),
            _along(box, axis, box[axis].start, middle),
        ]


def sizes_of(box: Box) -> Sizes:
    return tuple(part.stop - part.start for part in box)


def runs(shape: Sizes, box: Box) -> list[int]:
    """Where each of a box's equally long runs of adjacent elements starts, in row-major order."""
    sizes = sizes_of(box)
    last_cut = max((axis for axis, size in enumerate(shape) if sizes[axis] < size), default=0)
    starts = np.zeros(1, np.int64)
    for axis, part in enumerate(box):
        positions = np.arange(part.start, part.stop if axis < last_cut else part.start + 1)
        starts = np.add.outer(starts * shape[axis], positions).ravel()
    return list(starts.tolist())


def mapped(function: Callable[..., Any], *operands: Constant, shape: Sizes = ()) -> Constant:
    """An elementwise function of operands that broadcast against each other and `shape`."""
    whole = np.broadcast_shapes(shape, *(x.shape for x in operands))

    def apply(parts: Sequence[Array], sizes: Sizes) -> Array:
        with np.errstate(all="ignore"):  # NaN and infinity are answers like any other.
            result = np.asarray(function(*parts))
        return result if result.shape == sizes else np.broadcast_to(result, sizes)

    arrays = [x for x in operands if not isinstance(x, Deferred)]
    if len(arrays) == len(operands) and any(x.shape == whole for x in arrays):
        return apply(arrays, whole)

    def read(box: Box) -> Array:
        return apply([x[_broadcast(box, x.shape)] for x in operands], sizes_of(box))

    def reshape(sizes: Sizes) -> Constant:
        return mapped(
            function, *(reshaped(x, sizes if x.size > 1 else ()) for x in operands), shape=sizes
        )

    dtype = apply([np.ones((), x.dtype) for x in operands], ()).dtype
    alike = all(x.size in (1, math.prod(whole)) for x in operands)
    return settled(Deferred(whole, dtype, read, _steps(*operands), reshape if alike else None))


def cast(x: Constant, dtype: DTypeLike) -> Constant:
    return x if x.dtype == dtype else mapped(lambda part: part.astype(dtype), x)


def transposed(x: Constant, order: Sequence[int]) -> Constant:
    def read(box: Box) -> Array:
        return x[tuple(box[axis] for axis in np.argsort(order))].transpose(order)

    return settled(Deferred(tuple(x.shape[axis] for axis in order), x.dtype, read, _steps(x)))


def reshaped(x: Constant, shape: Sizes) -> Constant:
    """This loads the whole of a constant that has been rearranged, unless only unit axes change."""
    if isinstance(x, Deferred) and x.reshape:
        return x.reshape(shape)
    if not isinstance(x, Deferred) or [n for n in x.shape if n > 1] != [n for n in shape if n > 1]:
        return np.asarray(x).reshape(shape)

    def read(box: Box) -> Array:
        parts = (part for part, size in zip(box, shape, strict=True) if size > 1)
        source = tuple(next(parts) if size > 1 else slice(0, 1) for size in x.shape)
        return x[source].reshape(sizes_of(box))

    return settled(Deferred(shape, x.dtype, read, _steps(x)))


def cut(x: Constant, axis: int, start: int, stop: int) -> Constant:
    def read(box: Box) -> Array:
        return x[_along(box, axis, start + box[axis].start, start + box[axis].stop)]

    shape = (*x.shape[:axis], max(stop - start, 0), *x.shape[axis + 1 :])
    return settled(Deferred(shape, x.dtype, read, _steps(x)))


def joined(parts: Sequence[Constant], axis: int) -> Constant:
    edges = [0, *accumulate(part.shape[axis] for part in parts)]

    def read(box: Box) -> Array:
        start, stop = box[axis].start, box[axis].stop
        pieces = [
            part[_along(box, axis, max(start, first) - first, min(stop, last) - first)]
            for part, (first, last) in zip(parts, pairwise(edges), strict=True)
            if max(start, first) < min(stop, last)
        ]
        return np.concatenate(pieces, axis)

    shape = (*parts[0].shape[:axis], edges[-1], *parts[0].shape[axis + 1 :])
    return settled(Deferred(shape, parts[0].dtype, read, max(map(_steps, parts))))


def largest_along(x: Constant, axis: int) -> Array:
    """The largest magnitude at each position along an axis, or NaN if there is one."""
    largest = np.zeros(x.shape[axis], x.dtype)
    others = tuple(other for other in range(x.ndim) if other != axis)
    for box in tiles(x.shape):
        largest[box[axis]] = np.maximum(largest[box[axis]], np.abs(x[box]).max(others, initial=0))
    return largest


def _along(box: Box, axis: int, start: int, stop: int) -> Box:
    return (*box[:axis], slice(start, stop), *box[axis + 1 :])


def _broadcast(box: Box, shape: Sizes) -> Box:
    """The part of an operand that a box of the result is made from."""
    parts = zip(box[len(box) - len(shape) :], shape, strict=True)
    return tuple(slice(0, 1) if size == 1 else part for part, size in parts)


def _steps(*sources: Constant) -> int:
    return 1 + sum(x.steps for x in sources if isinstance(x, Deferred))
