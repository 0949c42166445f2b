import numpy as np
import pytest
from scipy import stats

from harness.analysis.statistics import speed
from harness.analysis.statistics.starts import entries, references
from tests.records import case, metrics, result


@pytest.mark.parametrize("pairs", [8, 13, 40])
def test_the_interval_ends_where_the_signed_rank_test_starts_to_reject(pairs):
    logs = np.random.default_rng(pairs).normal(0.1, 0.05, pairs)
    ratio = speed.paired_ratio(np.exp(logs))

    def rejected(value):
        return stats.wilcoxon(logs - np.log(value), method="exact").pvalue <= 1 - speed.CONFIDENCE

    assert rejected(ratio.low - 1e-9) and not rejected(ratio.low + 1e-9)
    assert rejected(ratio.high + 1e-9) and not rejected(ratio.high - 1e-9)


def claims(slowdown):
    """Of 200 benchmarks in which one start in ten is disturbed."""
    chance = np.random.default_rng(0)
    shape = (2, 200, 40)
    ours, theirs = chance.lognormal(0, 0.02, shape) * np.where(chance.random(shape) < 0.1, 1.5, 1)
    return [speed.paired_ratio(ratios).shows for ratios in slowdown * ours / theirs]


def test_a_build_seldom_differs_from_itself():
    assert claims(1).count(None) >= 195


def test_a_slowdown_of_five_percent_is_found_through_disturbed_starts():
    assert claims(1.05).count("more") >= 180  # 18 of 20


def starts(build, milliseconds, **fields):
    return [
        result(build=build, repeat=round_, metrics=metrics(ms), **fields)
        for round_, ms in enumerate(milliseconds)
    ]


def test_many_calls_in_few_starts_prove_nothing():
    assert speed.compare(starts("b", [20] * 8), starts("a", [10] * 8)) is None


def test_a_drift_that_both_builds_share_cancels():
    drift = np.linspace(10, 30, 11)
    ratio = speed.compare(starts("b", drift * 1.05), starts("a", drift))
    assert (ratio.low, ratio.high, ratio.pairs) == (pytest.approx(1.05), pytest.approx(1.05), 10)


def test_an_entrys_median_is_that_of_its_timed_starts():
    (entry,) = entries(starts("a", [500, 10, 11, 90]))
    assert entry.result.metrics.latency.p50 == 11
    assert entry.result.metrics.latency.p99 == 180
    assert entry.result.metrics.process_starts == 4


def test_a_build_that_fails_late_has_failed_and_has_no_ratio():
    late = result("wrong", build="b", repeat=12)
    _, entry = entries([*starts("a", [10] * 13), *starts("b", [5] * 12), late])
    assert (entry.result.status, entry.ratios["latency"]) == ("fail", None)


def test_builds_are_compared_at_one_setting_and_settings_on_one_device():
    cases = [case(build=build, threads=threads) for threads in (1, 2) for build in "ab"]
    assert references([*cases, case(device="other")]) == [None, 0, 0, 2, None]
