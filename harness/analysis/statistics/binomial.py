"""Exact (Clopper-Pearson) one-sided bounds on a rate of failure."""

from bisect import bisect_left
from math import exp, lgamma, log, log1p

_STEPS = 1 << 53  # between the rates 0 and 1


def upper_bound(failures: int, trials: int, confidence: float) -> float:
    """The highest rate that the trials leave plausible."""
    if failures >= trials:
        return 1.0

    def is_ruled_out(step: int) -> bool:
        return _at_most(failures, trials, step / _STEPS) <= 1 - confidence

    return bisect_left(range(_STEPS), True, lo=1, key=is_ruled_out) / _STEPS


def lower_bound(failures: int, trials: int, confidence: float) -> float:
    """The lowest rate that the trials leave plausible."""
    return 1 - upper_bound(trials - failures, trials, confidence)


def more_needed(failures: int, trials: int, limit: float, confidence: float) -> int:
    """How many more trials, none of them failing, bring the upper bound down to `limit`."""
    return bisect_left(
        range(1 << 60), True, key=lambda n: upper_bound(failures, trials + n, confidence) <= limit
    )


def _at_most(failures: int, trials: int, rate: float) -> float:
    """The chance of no more failures than these. The smaller tail is summed, from its large end."""
    if failures < trials * rate:
        return _tail(failures, trials, log(rate), log1p(-rate))
    return 1 - _tail(trials - failures - 1, trials, log1p(-rate), log(rate))


def _tail(most: int, trials: int, log_hit: float, log_miss: float) -> float:
    ways = lgamma(trials + 1) - lgamma(most + 1) - lgamma(trials - most + 1)
    term, total = exp(min(ways + most * log_hit + (trials - most) * log_miss, 0)), 0.0
    odds = exp(log_miss - log_hit)
    for hits in range(most, -1, -1):
        if total + term == total:
            break
        total += term
        term *= odds * hits / (trials - hits + 1)
    return total
