"""Exact (Clopper-Pearson) one-sided bounds on a rate of failure."""

from bisect import bisect_left

from scipy.special import betaincinv


def upper_bound(failures: int, trials: int, confidence: float) -> float:
    """The highest rate that the trials leave plausible."""
    if failures >= trials:
        return 1.0
    return float(betaincinv(failures + 1, trials - failures, confidence))


def lower_bound(failures: int, trials: int, confidence: float) -> float:
    """The lowest rate that the trials leave plausible."""
    return 1 - upper_bound(trials - failures, trials, confidence)


def more_needed(failures: int, trials: int, limit: float, confidence: float) -> int:
    """How many more trials, none of them failing, bring the upper bound down to `limit`."""
    return bisect_left(
        range(1 << 60), True, key=lambda n: upper_bound(failures, trials + n, confidence) <= limit
    )
