"""The ways in which a file's tensors can stand to its source's, going by names and shapes."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

from harness.core.layout import Arrangement
from harness.formats.inspection import UNKNOWN, Tensor

Axes = tuple[int | None, ...]

_MOST_AXES = 5  # beyond which only the usual orders are tried
# A file that does not record a type belongs to a runtime that computes in 32 bits.
_IN_32_BITS = {"int64": "int32", "bool": "int32", "float64": "float32", "float16": "float32"}


def candidates(source: Sequence[Tensor], converted: Sequence[Tensor]) -> list[list[Arrangement]]:
    """For each tensor of the file, the arrangements that fit it best, likeliest first.

    The source's tensors have a sample's shapes. Where none fits, those that come closest are given,
    and running the file shows the difference. A list is empty where not even the rank fits.
    """
    named = [_namesake(tensor.name, source) for tensor in converted]
    free = [position for position in range(len(source)) if position not in named]
    nameless = [
        tensor.name for tensor, known in zip(converted, named, strict=True) if known is None
    ]
    expected = dict(zip(_in_source_order(nameless), free, strict=False))
    found = []
    for tensor, known in zip(converted, named, strict=True):
        positions = [known] if known is not None else free
        scored = [
            (misfit, _arrangement(position, source[position], tensor, axes))
            for position in sorted(positions, key=lambda it: it != expected.get(tensor.name))
            for misfit, axes in _orders(source[position], tensor)
        ]
        least = min((misfit for misfit, _ in scored), default=0)
        found.append([arrangement for misfit, arrangement in scored if misfit == least])
    return found


def assignments(choices: Sequence[Sequence[Arrangement]]) -> Iterator[tuple[Arrangement, ...]]:
    """One arrangement from each list, such that no tensor of the source serves twice."""
    # Too many lists that draw on too few tensors would be found out only after every order.
    pools = [frozenset(it.position for it in each) for each in choices]
    for pool in {*pools, frozenset[int]().union(*pools)}:
        if sum(each <= pool for each in pools) > len(pool):
            return
    if not choices:
        yield ()
        return
    for first in choices[0]:
        others = [[it for it in each if it.position != first.position] for each in choices[1:]]
        yield from ((first, *rest) for rest in assignments(others))


def misfits(shape: Sequence[int], declared: Sequence[int | None]) -> int:
    """On how many axes a shape is not what a file of the same rank declares."""
    return sum(size not in (None, given) for given, size in zip(shape, declared, strict=True))


def _namesake(name: str, source: Sequence[Tensor]) -> int | None:
    """Converters change the punctuation of names, and TensorFlow wraps them."""

    def plain(text: str) -> str:
        return re.sub(r"^serving_default_|^wa/|(:|__)0$|[\W_]", "", text).lower()

    for spelling in (str, plain):
        same = [at for at, each in enumerate(source) if spelling(each.name) == spelling(name)]
        if len(same) == 1:
            return same[0]
    return None


def _in_source_order(names: Sequence[str]) -> list[str]:
    """Names that a converter made up count the source's tensors: `out1`, `Identity_2`."""
    parts = [re.fullmatch(r"(.*?)[_:]?(\d*)", name, re.DOTALL) for name in names]
    counted = {part[0]: (part[1], int(part[2] or 0)) for part in parts if part}
    if len({stem for stem, _ in counted.values()}) != 1:
        return list(names)
    return sorted(names, key=counted.__getitem__)


def _orders(source: Tensor, converted: Tensor) -> list[tuple[int, Axes]]:
    """Each order of the source's axes that moves its data differently, with its misfits."""
    shape = [size or 1 for size in source.shape or ()]
    same = tuple(range(len(shape)))
    if converted.shape is None:
        return [(0, same)]
    declared = converted.shape

    def scored(orders: Sequence[tuple[int, ...]]) -> list[tuple[int, Axes]]:
        best: dict[Axes, tuple[int, Axes]] = {}
        for axes in (it for order in orders for it in _of_rank(order, shape, len(declared))):
            misfit = misfits([1 if axis is None else shape[axis] for axis in axes], declared)
            movement = tuple(axis for axis in axes if axis is not None and shape[axis] != 1)
            if movement not in best or misfit < best[movement][0]:
                best[movement] = (misfit, axes)
        return list(best.values())

    channels_last = (*same[:1], *same[2:], *same[1:2])
    usual = scored([same, channels_last])
    if len(shape) > _MOST_AXES or any(misfit == 0 for misfit, _ in usual):
        return usual
    return [it for it in scored(list(permutations(same))) if it[0] == 0] or usual


def _of_rank(order: tuple[int, ...], shape: Sequence[int], rank: int) -> Iterator[Axes]:
    """`order`, with axes of size 1 added or dropped in each possible way."""
    if rank >= len(order):
        for added in combinations(range(rank), rank - len(order)):
            rest = iter(order)
            yield tuple(None if place in added else next(rest) for place in range(rank))
    else:
        for dropped in combinations([it for it in order if shape[it] == 1], len(order) - rank):
            yield tuple(axis for axis in order if axis not in dropped)


def _arrangement(position: int, source: Tensor, converted: Tensor, axes: Axes) -> Arrangement:
    recorded = converted.dtype != UNKNOWN
    quantised = converted.step and source.dtype.startswith("float")
    return Arrangement(
        name=converted.name,
        position=position,
        axes=axes,
        dtype=converted.dtype if recorded else _IN_32_BITS.get(source.dtype, source.dtype),
        source_rank=len(source.shape or ()),
        source_dtype=source.dtype,
        step=converted.step if quantised else None,
        zero=converted.zero if quantised else 0,
    )
