import pytest
from scipy.stats import binom

from harness.analysis.statistics.binomial import lower_bound, more_needed, upper_bound


@pytest.mark.parametrize(
    ("failures", "trials"), [(0, 59), (1, 10), (9, 10), (7, 3000), (4000, 10**5), (2, 10**8)]
)
def test_at_the_upper_bound_so_few_failures_have_exactly_the_remaining_chance(failures, trials):
    assert binom.cdf(failures, trials, upper_bound(failures, trials, 0.95)) == pytest.approx(0.05)


def test_at_the_lower_bound_so_many_failures_have_exactly_the_remaining_chance():
    assert binom.sf(6, 3000, lower_bound(7, 3000, 0.99)) == pytest.approx(0.01)


def test_no_trials_bound_nothing():
    assert (lower_bound(0, 0, 0.95), upper_bound(0, 0, 0.95)) == (0, 1)


@pytest.mark.parametrize(("failures", "trials", "more"), [(0, 0, 59), (0, 60, 0), (1, 50, 43)])
def test_the_trials_still_needed_are_the_fewest_that_reach_the_bound(failures, trials, more):
    assert more_needed(failures, trials, 0.05, 0.95) == more
