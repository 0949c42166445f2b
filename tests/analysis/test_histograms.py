from collections import Counter

import numpy as np
import pytest

from harness.analysis.histograms import bounds, latency
from harness.core.observation import Histogram

STARTS = [bounds(index)[0] for index in range(2400)]


def histogram(durations):
    buckets = Counter((np.searchsorted(STARTS, durations, "right") - 1).tolist())
    return Histogram(min=min(durations), max=max(durations), buckets=sorted(buckets.items()))


def test_buckets_leave_no_gap():
    assert [bounds(index)[1] for index in range(2399)] == STARTS[1:]


def test_percentiles_of_merged_histograms_are_within_a_percent():
    durations = np.random.default_rng(0).lognormal(15, 1, 9000).astype(int)
    merged = latency([*(histogram(part.tolist()) for part in np.split(durations, 9)), None])
    exact = np.percentile(durations, [0, 50, 90, 99, 100]) / 1e6
    figures = [merged.min, merged.p50, merged.p90, merged.p99, merged.max]
    assert figures == pytest.approx(exact, rel=0.01)
    assert merged.count == sum(count for _, count in merged.histogram) == 9000
    assert len(merged.histogram) <= 101


def test_no_durations_give_no_latency():
    assert latency([None]) is None
