from random import Random

from hypothesis import given
from hypothesis import strategies as st

from harness.analysis.statistics.bisection import Answer, first_bad


def search(count, culprit, *, rate=1, untestable=(), seed=0):
    random, runs = Random(seed), []

    def run(index):
        runs.append(index)
        if index in untestable:
            return Answer.UNTESTABLE
        return Answer.FAILED if index >= culprit and random.random() < rate else Answer.PASSED

    return first_bad(count, run, confidence=0.99, attempts=100), runs


@given(st.integers(1, 1000), st.data())
def test_a_steady_failure_is_found_in_few_runs(count, data):
    culprit = data.draw(st.integers(0, count - 1))
    boundary, runs = search(count, culprit)
    assert (boundary.good, boundary.bad) == (culprit - 1 if culprit else None, culprit)
    assert len(runs) <= count.bit_length() + 10


def test_a_failure_in_one_run_of_five_is_found_about_as_often_as_is_claimed():
    found = [search(64, seed % 64, rate=0.2, seed=seed)[0].bad == seed % 64 for seed in range(300)]
    assert sum(found) >= 0.97 * 300


def test_untestable_candidates_are_passed_over_and_left_inside_the_boundary():
    boundary, _ = search(20, 9, untestable={3, 8, 9, 15})
    assert (boundary.good, boundary.bad) == (7, 10)


def test_there_is_no_boundary_where_the_last_never_fails():
    assert search(5, 99) == (None, [4] * 100)
