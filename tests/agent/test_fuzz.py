from contextlib import closing

from tests.agent import fuzzing_events, fuzzing_plans


def test_a_damaged_plan_is_refused_or_safe_to_follow(require, tmp_path):
    require("gcc")
    with closing(fuzzing_plans.batches(tmp_path)) as batches:
        outcomes = next(batches)
    assert min(outcomes["taken"], outcomes["refused"]) > 30


def test_damaged_events_are_read_or_put_down_to_the_lab(tmp_path):
    outcomes = next(fuzzing_events.batches(tmp_path))
    assert min(outcomes["read"], outcomes["refused"]) > 30
