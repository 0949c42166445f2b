"""A long list of shapes that a model takes, for a stream in which none repeats.

To run the reference on each would take too long. But the sizes that a network takes repeat with its
strides, so one that takes the largest and a run of neighbours is held to take all between.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from math import prod

import numpy as np

from harness.core.workload import FEWEST_NEW_SHAPES
from harness.models import shapes
from harness.models.references.base import Feed, Infer, RejectedError
from harness.models.selection import SampleRequest
from harness.models.shapes import Axes, Shapes

_MOST = 2048
_NEIGHBOURS = 16
_GROWTH = 4  # of the largest input over the usual one
_SMALL_GROWTH, _SMALL_MODEL, _SMALL_INPUT = 32, 1 << 20, 1 << 17  # which can afford more
_LARGEST_ANSWER = 64 << 20

_Sizes = tuple[int, ...]  # one for each group of axes


def new_shapes(request: SampleRequest, usual: Feed, infer: Infer, model_bytes: int) -> list[Shapes]:
    """The largest comes first, so that a sound runtime's buffers have no need to grow after it.

    An input's values at any shape are those of `usual`, cut short or repeated.
    """
    at = {name: x.shape for name, x in usual.items()}
    elements = _elements(at)
    small = min(_SMALL_GROWTH * elements, _SMALL_INPUT) if model_bytes < _SMALL_MODEL else 0

    def takes(candidate: Shapes) -> bool:
        with suppress(RejectedError):
            answer = infer({name: np.resize(x, candidate[name]) for name, x in usual.items()})
            return 0 < sum(y.nbytes for y in answer) <= _LARGEST_ANSWER
        return False

    for groups, multiple in product(_groupings(request, at), shapes.MULTIPLES):
        ranges = _ranges(groups, at, multiple, max(_GROWTH * elements, small))
        if not all(takes(_sized(at, groups, sizes)) for sizes in _neighbours(ranges)):
            continue
        while prod(map(len, ranges)) >= FEWEST_NEW_SHAPES:
            *others, largest = (_sized(at, groups, sizes) for sizes in product(*ranges))
            if takes(largest):
                random.Random(request.seed).shuffle(others)
                return [largest, *others]
            ranges = [each[: len(each) * 3 // 4] for each in ranges]  # a table of positions ends
    return []


def _groupings(request: SampleRequest, usual: Shapes) -> Iterator[list[Axes]]:
    """The axes that may vary by themselves, and then as one. The batch serves if no other does."""
    groups = shapes.dynamic_axes(request.varying, usual)
    if groups := shapes.beyond_batch(groups) or groups:
        yield groups
    if len(groups) > 1:
        yield [frozenset().union(*groups)]


def _ranges(groups: Sequence[Axes], usual: Shapes, multiple: int, most: int) -> list[range]:
    """From half of the usual sizes up, until there are enough shapes or they are too large."""
    lows = [-(-shapes.least(axes, usual) // (2 * multiple)) * multiple for axes in groups]
    steps = 0
    while (steps + 1) ** len(groups) <= _MOST:
        if _elements(_sized(usual, groups, tuple(low + steps * multiple for low in lows))) > most:
            break
        steps += 1
    return [range(low, low + steps * multiple, multiple) for low in lows]


def _neighbours(ranges: Sequence[range]) -> Iterator[_Sizes]:
    """Each axis runs through its first sizes, out of step with the others."""
    for step in range(min(_NEIGHBOURS, len(ranges[0]))):
        yield tuple(each[(step + 3 * n) % len(each)] for n, each in enumerate(ranges))


def _sized(usual: Shapes, groups: Sequence[Axes], sizes: _Sizes) -> Shapes:
    chosen = {place: size for axes, size in zip(groups, sizes, strict=True) for place in axes}
    return {
        name: tuple(chosen.get((name, axis), old) for axis, old in enumerate(shape))
        for name, shape in usual.items()
    }


def _elements(at: Shapes) -> int:
    return sum(map(prod, at.values()))
