from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from harness.analysis.matrix.rules import rules
from harness.analysis.matrix.versions import ranks
from harness.report.matrix.story import build_names, sentence
from tests.records import build, result

VERSIONS = ("rt@2.9", "rt@2.10rc0", "rt@2.10")
CELLS = [
    dict(zip(("model", "device", "precision", "converter", "build"), values, strict=True))
    for values in product(("det", "rec"), ("a", "b"), ("fp32", "int8-weights"), VERSIONS, VERSIONS)
]


def told(outcome, when, **fields):
    cells = [
        result(outcome, **cell, **fields) if when(**cell) else result(**cell) for cell in CELLS
    ]
    return [sentence(rule, {}) for rule in rules(cells)]


def test_versions_are_ordered_as_releases_with_the_working_tree_after_them():
    names = ["rt@1234567", "rt", "rt@2.10", "rt@9.0", "rt@2.9", "rt@2.10rc0"]
    order = ranks([result(build=name) for name in names])
    assert list(order) == [*VERSIONS, "rt@9.0", "rt", "rt@1234567"]


def test_a_matrix_that_works_has_no_rule():
    assert told("refused", lambda **_: False) == []


def test_older_runtimes_that_fail_give_a_least_version():
    def when(precision, converter, build, **_):
        return precision != "fp32" and converter != VERSIONS[0] and build == VERSIONS[0]

    assert told("refused", when) == [
        "Files from converter rt@2.10rc0 or 2.10 with INT8 weights "
        "need runtime rt@2.10rc0 or later."
    ]


def test_a_rule_names_the_model_and_the_device_only_where_it_must():
    def when(model, device, converter, build, **_):
        return (model, device, converter, build) == ("rec", "b", "rt@2.9", "rt@2.10")

    assert told("wrong", when) == [
        "Files of rec from converter rt@2.9 give wrong answers with runtime rt@2.10 on b."
    ]


def test_a_converters_failure_is_not_laid_on_the_runtimes():
    def when(model, converter, **_):
        return (model, converter) == ("rec", "rt@2.9")

    assert told("crashed", when, failed_stage="convert") == ["Converter rt@2.9 cannot convert rec."]


WORKING = [result(**cell) for cell in CELLS]
FAILING = [result("refused", **cell) for cell in CELLS]


@given(st.sets(st.sampled_from(range(len(CELLS)))))
def test_rules_explain_every_failure_and_no_working_cell_contradicts_one(failing):
    found = rules([(FAILING if n in failing else WORKING)[n] for n in range(len(CELLS))])

    def forbids(rule, cell):
        older = VERSIONS[: VERSIONS.index(rule.runtimes[0])] if rule.claim == "needs" else None
        runtimes = older or rule.runtimes or VERSIONS
        within = all(cell[axis] in values for axis, values in rule.only.items())
        return within and cell["converter"] in rule.converters and cell["build"] in runtimes

    assert failing == {n for n, cell in enumerate(CELLS) if any(forbids(r, cell) for r in found)}


def test_a_rule_that_a_wider_one_covers_is_not_told():
    def when(model, precision, converter, build, **_):
        needs_more = model == "rec" or precision != "fp32"
        return needs_more and converter == "rt@2.10" != build

    assert told("refused", when) == [
        "Files from converter rt@2.10 with INT8 weights need runtime rt@2.10 or later.",
        "Files of rec from converter rt@2.10 need runtime rt@2.10 or later.",
    ]


def test_a_regression_does_not_blur_the_rule_about_old_runtimes():
    outcomes = zip(("refused", "works", "wrong"), VERSIONS, strict=True)
    row = [result(outcome, converter="rt@2.10", build=build) for outcome, build in outcomes]
    assert [sentence(rule, {}) for rule in rules(row)] == [
        "Files from converter rt@2.10 give wrong answers with runtime rt@2.10.",
        "Files from converter rt@2.10 need runtime rt@2.10rc0 or later.",
    ]


def test_a_rule_says_what_an_alias_stands_for():
    old, new = build("rt@1.0"), build("rt@1.1")
    cells = [
        result("refused", build="shipped", converter="next").but(build=old, converter=new),
        result(build="next").but(build=new, converter=new),
    ]
    assert [sentence(rule, build_names(cells)) for rule in rules(cells)] == [
        "Files from converter next (rt@1.1) need runtime next (rt@1.1) or later."
    ]
