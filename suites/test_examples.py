"""Tests in Python, to copy. Run them with `pytest suites/ --harness-device local`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.harness(model="ocr_rec")


def test_four_lanes_answer_correctly(stress):
    result = stress("steady", lanes=4, duration="1s")
    assert result.metrics.checked == result.metrics.inferences


@pytest.mark.harness(needs="clone")
def test_clones_stay_within_the_memory_budget(stress):
    peak = stress("clones", lanes=4).metrics.peak_rss_bytes
    if peak is None:
        pytest.skip("this device does not show a process's memory")
    assert peak < 500e6


@pytest.mark.harness(tags="android")
def test_a_line_is_read_within_a_tenth_of_a_second(stress, device):
    if device.emulated:
        pytest.skip("an emulated device's times mean nothing")
    assert stress(lanes=1, duration="5s").metrics.latency.p99 < 100


@settings(max_examples=5, deadline=None)
@given(width=st.integers(4, 80).map(lambda steps: 8 * steps))
def test_a_line_of_any_width_is_read_correctly(stress, width):
    stress(lanes=1, duration=0, input_shape={"x": (1, 3, 48, width)})
