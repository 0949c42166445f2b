import pytest

from harness.analysis.side_by_side import differences, pairs
from harness.core.case import Expectation
from tests.records import build, lab_fault, metrics, result

KNOWN = Expectation(reason="known")


@pytest.mark.parametrize(
    ("before", "after", "shift"),
    [
        (result(), result("wrong"), "broke"),
        (result("refused", expect=KNOWN), result("crashed"), "broke"),
        (result("wrong"), result("wrong"), "failing"),
        (lab_fault(), result("wrong"), "failing"),
        (result("wrong"), result(), "mended"),
        (result("wrong"), lab_fault(), "no-longer-tested"),
        (result(), result("not-applicable"), "no-longer-tested"),
        (result("not-applicable"), result(), "newly-tested"),
        (result("not-applicable"), lab_fault(), "untested"),
        (result(), result(metrics=metrics(25)), "slower"),
        (result(metrics=metrics(25)), result(), "faster"),
        (result(), result(metrics=metrics(11)), "unchanged"),
        (result(emulated=True), result(metrics=metrics(25), emulated=True), "unchanged"),
        (result("refused", expect=KNOWN), result("refused", expect=KNOWN), "unchanged"),
    ],
)
def test_what_became_of_a_case(before, after, shift):
    assert [pair.shift for pair in pairs([before], [after])] == [shift]


@pytest.mark.parametrize(
    ("axis", "what"), [("build", "Build"), ("device", "Device"), ("model", "Model")]
)
def test_runs_that_differ_in_one_thing_are_paired_across_it(axis, what):
    before = [result(scenario=name, **{axis: "old"}) for name in "ab"]
    after = [result(scenario="b", **{axis: "new"}), result("wrong", scenario="a", **{axis: "new"})]
    found = pairs(before, after)
    assert [(pair.before.case.scenario.name, pair.shift) for pair in found] == [
        ("a", "broke"),
        ("b", "unchanged"),
    ]
    assert [each.what for each in differences(found)] == [what]


def test_a_doubtful_pair_is_not_made():
    found = pairs([result(build="a"), result(build="b")], [result("wrong", build="c")])
    assert not any(pair.before and pair.after for pair in found)


def test_one_name_with_other_files_is_a_difference():
    (found,) = differences(pairs([result()], [result().but(build=build("intree", "edited"))]))
    assert found.what == "Build" and found.before != found.after
