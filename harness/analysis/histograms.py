"""The agent's histograms of durations: 64 buckets to each doubling."""

from collections import Counter
from collections.abc import Iterable

from harness.core.metrics import Latency
from harness.core.observation import Histogram

MILLISECOND = 1_000_000
_OCTAVE = 64
_SHOWN_BUCKETS = 100


def bounds(index: int) -> tuple[int, int]:
    """The nanoseconds that a bucket starts with, and that the next one does."""
    shift = max(index // _OCTAVE - 1, 0)
    start = index - shift * _OCTAVE
    return start << shift, (start + 1) << shift


def merge(histograms: Iterable[Histogram | None]) -> Histogram | None:
    present = [each for each in histograms if each]
    if not present:
        return None
    counts: Counter[int] = Counter()
    for each in present:
        counts.update(dict(each.buckets))
    return Histogram(
        min=min(each.min for each in present),
        max=max(each.max for each in present),
        buckets=tuple(sorted(counts.items())),
    )


def size(histogram: Histogram | None) -> int:
    return sum(count for _, count in histogram.buckets) if histogram else 0


def quantile(histogram: Histogram, share: float) -> float:
    """In nanoseconds, taking the durations in a bucket to be spread evenly."""
    rank = share * size(histogram)
    for index, count in histogram.buckets:
        if rank <= count:
            low, high = bounds(index)
            return min(max(low + (high - low) * rank / count, histogram.min), histogram.max)
        rank -= count
    return histogram.max


def latency(histograms: Iterable[Histogram | None]) -> Latency | None:
    whole = merge(histograms)
    if whole is None:
        return None
    width = (whole.buckets[-1][0] - whole.buckets[0][0]) // _SHOWN_BUCKETS + 1
    shown: Counter[float] = Counter()
    for index, count in whole.buckets:
        shown[bounds((index // width + 1) * width)[0] / MILLISECOND] += count
    return Latency(
        count=size(whole),
        min=whole.min / MILLISECOND,
        p50=quantile(whole, 0.5) / MILLISECOND,
        p90=quantile(whole, 0.9) / MILLISECOND,
        p99=quantile(whole, 0.99) / MILLISECOND,
        max=whole.max / MILLISECOND,
        histogram=tuple(shown.items()),
    )
