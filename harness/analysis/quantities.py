"""The quantities in one output, and the scale of each, told from its goldens alone.

A detector's head holds boxes up to 640 beside scores under 0.5, and nothing in a model's file says
which is which. A slice is all that has one index along one axis, in every sample. It is a quantity
of its own if it is smaller than its peers too steadily for chance. A logit that happens to be near
zero, a dead channel and what is left of a cancellation are not: they were computed at their peers'
scale, and carry that scale's rounding.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_RESIDUE = 4e-6  # of the largest value: float32 leaves so much where a long sum cancels
_FEWEST_OF_ONE_SIGN = 24  # values that show that a slice as small as that is no residue
_DOUBT = 0.025  # of its peers' scale, the least for a slice that may be small by chance
_FLAT = 2e-4  # of the largest value: the least scale of a slice that may be a plain background
_CHANCE = 1e-6  # that any slice of an even tensor passes for a quantity
_GAP = 10  # the least ratio between two kinds of slices
_GAP_CHANCE = 3e-3
_MOST_ELEMENTS = 1 << 20  # that are looked at one by one
_FILL = 1e4  # models mask with -1e4, -1e9 or the least float


def scales(goldens: Sequence[Array]) -> list[Array]:
    """For each sample's golden, the scale of each element. It broadcasts to the golden.

    A quantity's scale is its largest magnitude in any sample, so it may exceed the golden's own.
    """
    found = [np.asarray(np.inf)] * len(goldens)
    for slices in _slices(goldens):
        for sample in slices.samples:
            found[sample] = np.minimum(found[sample], slices.spread(slices.scales))
    # A quantity that no one axis sets apart shows in each element, from sample to sample. So does
    # the quiet part of a picture, which gets rounding from its loud neighbours: hence the doubt.
    for shape in {golden.shape for golden in goldens if 1 < golden.size <= _MOST_ELEMENTS}:
        samples = [number for number, golden in enumerate(goldens) if golden.shape == shape]
        (elements,) = _slices([goldens[number].reshape(-1) for number in samples])
        least = _DOUBT * elements.peaks.max()
        each = np.where(elements.own, np.maximum(elements.peaks, least), np.inf).reshape(shape)
        for sample in samples:
            found[sample] = np.minimum(found[sample], each)
    return found


def kinds(goldens: Sequence[Array]) -> Iterator[tuple[str, dict[int, tuple[Any, ...]]]]:
    """Sets of slices far below the rest: each in words, and as an index for each sample."""
    for slices in _slices(goldens):
        for top in np.unique(slices.tops)[:-1]:
            indices = np.flatnonzero(slices.tops == top)
            more = f" and {len(indices) - 1:,} more" if len(indices) > 1 else ""
            index = (*[slice(None)] * slices.axis, indices)
            words = f"index {indices[0]}{more} of axis {slices.axis}"
            yield words, dict.fromkeys(slices.samples, index)


def measured(golden: Array) -> Array:
    """The golden with zeros for what measures nothing: infinities, NaN and a mask's filling."""
    wide = golden.astype(np.result_type(golden, np.float32))
    values: Array = np.nan_to_num(wide, posinf=0, neginf=0)
    sizes = np.abs(values)
    largest = sizes.max(initial=0)
    if largest >= 0.99 * _FILL:
        filling = (sizes > 0.99 * largest) & (values < 0)
        if 0 < sizes.max(initial=0, where=~filling) < largest / 100:
            return np.where(filling, 0, values)
    return values


@dataclass(frozen=True)
class _Slices:
    """Those along one axis, in the samples that agree on its length."""

    samples: Sequence[int]
    rank: int
    axis: int
    size: int  # of each
    low: Array
    high: Array
    distinct: Array  # how many different values each has: a flat background is one

    def spread(self, figures: Array) -> Array:
        return figures.reshape([-1 if axis == self.axis else 1 for axis in range(self.rank)])

    @cached_property
    def peaks(self) -> Array:
        return np.asarray(np.maximum(self.high, -self.low))

    @cached_property
    def above_residue(self) -> Array:
        one_sign = (self.low > 0) | (self.high < 0)
        steady = one_sign & (self.distinct >= _FEWEST_OF_ONE_SIGN)
        return np.asarray(steady | (self.peaks > _RESIDUE * self.peaks.max()))

    @cached_property
    def tops(self) -> Array:
        """For each slice, the largest peak that no gap parts from its own."""
        order = np.sort(self.peaks[self.above_residue])
        ratios = order[1:] / order[:-1]
        # Among even values, the k-th smallest is R times below the next one time in R ** k.
        unlikely = np.arange(1, len(order)) * np.log(ratios) > -np.log(_GAP_CHANCE)
        tops = np.append(order[:-1][unlikely & (ratios > _GAP)], self.peaks.max())
        return np.where(self.above_residue, tops[np.searchsorted(tops, self.peaks)], tops[-1])

    @cached_property
    def widths(self) -> Array:
        return np.asarray(self.high / 2 - self.low / 2)

    @cached_property
    def own(self) -> Array:
        """Whether each is a quantity of its own."""
        # The widest is itself an extreme, so a slice has to be well within it.
        narrowness = np.minimum(4 * (self.widths / (self.widths.max() or 1)), 1)
        chance = len(self.widths) * narrowness ** (self.distinct - 1)
        return np.asarray(self.above_residue & (chance < _CHANCE))

    @cached_property
    def scales(self) -> Array:
        scales = np.where(self.own, self.peaks, np.maximum(self.peaks, _DOUBT * self.tops))
        flat = (self.widths < self.peaks / 1000) & (self.size > 1)
        return np.where(flat, np.maximum(scales, _FLAT * self.peaks.max()), scales)


def _slices(goldens: Sequence[Array]) -> Iterator[_Slices]:
    values = [measured(golden) for golden in goldens]
    alike = defaultdict(list)
    for sample, golden in enumerate(goldens):
        for axis, length in enumerate(golden.shape):
            if length > 1 and golden.size:
                alike[golden.ndim, axis, length].append(sample)
    for (rank, axis, length), samples in alike.items():
        rows = np.hstack([np.moveaxis(values[n], axis, 0).reshape(length, -1) for n in samples])
        rows.sort()
        distinct = 1 + np.count_nonzero(rows[:, 1:] != rows[:, :-1], axis=1)
        low, high = rows[:, 0].astype(float), rows[:, -1].astype(float)
        yield _Slices(samples, rank, axis, rows.shape[1], low, high, distinct)
