import re

from hypothesis import given
from hypothesis import strategies as st

from harness.core.figures import number
from harness.core.metrics import Latency, Moment
from harness.report import charts


@given(st.dictionaries(st.floats(1e-4, 1e6), st.integers(1, 10**9), min_size=1, max_size=8))
def test_any_distribution_stays_inside_its_frame(buckets):
    low, high = min(buckets), max(buckets)
    chart = charts.distribution(
        Latency(
            count=1,
            min=low,
            p50=low,
            p90=high,
            p99=high,
            max=high,
            histogram=sorted(buckets.items()),
        )
    )
    assert 1 <= len(chart.x_ticks) <= 11
    assert all(charts.LEFT <= x <= charts.RIGHT for x, _ in (*chart.x_ticks, *chart.marks))
    tops = [float(top) for top in re.findall(r"V([\d.]+)h", chart.bars)]
    assert tops and all(charts.TOP <= top < charts.BOTTOM for top in tops)


def test_an_unknown_reading_is_a_gap_and_never_zero():
    readings = enumerate([5, 5, None, 5], start=1)
    timeline = [Moment(seconds=second, per_second=1, celsius=value) for second, value in readings]
    assert charts.over_time(timeline, "celsius", "", "").line.count("M") == 2
    assert charts.over_time(timeline, "rss_bytes", "", "") is None


def test_numbers_have_three_significant_digits():
    values = (0, 0.01234, 9.996, 1234.5, 2e-7, float("nan"))
    assert list(map(number, values)) == ["0", "0.0123", "10.0", "1,234", "2.0e-07", "NaN"]
