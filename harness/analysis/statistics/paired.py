"""How much less accurate one build is than another, on the same labelled samples."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple


class Drop(NamedTuple):
    """In points of the score. Each end of the interval holds with the confidence asked for."""

    estimate: float
    low: float
    high: float


def paired_drop(
    before: Sequence[float], after: Sequence[float], weights: Sequence[float], confidence: float
) -> Drop:
    """From each sample's errors. What both builds get wrong does not widen the interval.

    It is the normal interval of a ratio, widened as Wilson's is for a rare event. Without that, ten
    samples on which nothing changed would prove that nothing ever does.
    """
    changes = [new - old for old, new in zip(before, after, strict=True)]
    total, typical = sum(weights), fmean(weights)
    estimate = sum(changes) / total
    spread = sum((it - estimate * weight) ** 2 for it, weight in zip(changes, weights, strict=True))
    z = NormalDist().inv_cdf(confidence)
    rare = z * typical / 2
    margin = z * (rare + math.sqrt(spread + rare**2)) / total
    return Drop(estimate, max(estimate - margin, -1), min(estimate + margin, 1))
