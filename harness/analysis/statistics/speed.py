"""Whether one build is faster than another, from process starts made side by side.

Calls within a process share its memory layout, its cores and its moment, so they are not
independent. A start counts once, by its median, and is paired with the other build's start of the
same round. The interval is Wilcoxon's, which assumes no distribution and shrugs off a disturbed
round.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

import numpy as np

from harness.core.data import Frozen
from harness.core.metrics import Metrics
from harness.core.result import Result, Status

CONFIDENCE = 0.99
FEWEST_PAIRS = 8  # with fewer, not even a clean sweep reaches the confidence
NEGLIGIBLE = 0.01  # two copies of one program differ by this much

Measure = Callable[[Metrics], float | None]


class Ratio(Frozen):
    """A candidate's figure over the reference's, with its interval."""

    value: float
    low: float
    high: float
    pairs: int

    @property
    def shows(self) -> Literal["less", "more"] | None:
        """None is "no difference shown", which is not the same as "no difference"."""
        if self.low <= 1 <= self.high or abs(self.value - 1) < NEGLIGIBLE:
            return None
        return "more" if self.value > 1 else "less"


def latency_ms(metrics: Metrics) -> float | None:
    return metrics.latency.p50 if metrics.latency else None


def start_up_ms(metrics: Metrics) -> float | None:
    """Load and first inference together, since a runtime may put its work in either."""
    load, first = metrics.load, metrics.first_inference
    return load.p50 + first.p50 if load and first else None


def added_bytes(metrics: Metrics) -> float | None:
    """Peak memory, less what the worker had before it loaded the model."""
    peak, base = metrics.peak_rss_bytes, metrics.base_rss_bytes
    return peak - base if peak and base else None


def figures(starts: Sequence[Result], measure: Measure = latency_ms) -> dict[int, float]:
    """A figure for each round in which the start passed. Round 0 only warms the device up."""
    counted = (start for start in starts if start.case.repeat and start.status is Status.PASS)
    found = {start.case.repeat: measure(start.metrics) for start in counted}
    return {round_: figure for round_, figure in found.items() if figure and figure > 0}


def compare(
    candidate: Sequence[Result], reference: Sequence[Result], measure: Measure = latency_ms
) -> Ratio | None:
    """The starts of two builds in one interleaved run. None if too few rounds have both."""
    ours, theirs = figures(candidate, measure), figures(reference, measure)
    return paired_ratio([ours[round_] / theirs[round_] for round_ in ours if round_ in theirs])


def paired_ratio(ratios: Sequence[float]) -> Ratio | None:
    """The Hodges-Lehmann estimate from each pair's ratio."""
    if len(ratios) < FEWEST_PAIRS:
        return None
    logs = np.log(ratios)
    means = np.sort(np.add.outer(logs, logs)[np.triu_indices(len(logs))]) / 2
    cut = _cut(len(logs))
    value, low, high = np.exp([np.median(means), means[cut], means[-1 - cut]])
    return Ratio(value=value, low=low, high=high, pairs=len(logs))


@cache
def _cut(pairs: int) -> int:
    """The largest sum of signed ranks that still lies in the tail, by its exact distribution."""
    chances = np.zeros(pairs * (pairs + 1) // 2 + 1)
    chances[0] = 1
    for rank in range(1, pairs + 1):
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return int(np.searchsorted(np.cumsum(chances), (1 - CONFIDENCE) / 2, side="right")) - 1
