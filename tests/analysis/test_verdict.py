"""The verdict as a table: every ending, with every expectation, interrupted or not."""

import ast
from pathlib import Path

import pytest

import harness
from harness.analysis.verdict import (
    INTERRUPTED,
    LabFault,
    NotApplicable,
    NotStarted,
    decide,
    flakiness,
    status_of,
)
from harness.core.case import Expectation
from harness.core.finding import Finding
from harness.core.result import Judgement, Outcome, Provenance, Status
from harness.scheduler.result import result_of
from tests import records


def failure(*symptoms, kinds=("this",)):
    return Judgement(findings=[Finding(kind=k, message="") for k in kinds], symptoms=symptoms)


EXPECTATIONS = (
    None,
    Expectation(reason="known"),
    Expectation(reason="known", kinds=["this"]),
    Expectation(reason="known", kinds=["another"]),
)
PASSES = "pass xpass xpass xpass"
FAILS = "fail xfail xfail fail"
SKIPS = "skip skip skip skip"

# An ending, its outcome, and its status under each of the expectations.
TABLE = [
    (Judgement(), "works", PASSES),
    (Judgement(golden_kind="self"), "works", PASSES),
    (Judgement(warnings=["odd"]), "warning", PASSES),
    (Judgement(symptoms=["death"], warnings=["it may abort under a fault"]), "warning", PASSES),
    (failure("wrong-answer"), "wrong", FAILS),
    (failure("error", "death", "wrong-answer"), "wrong", FAILS),
    (failure("death"), "crashed", FAILS),
    (failure("error", "death"), "crashed", FAILS),
    (failure("error"), "refused", FAILS),
    (failure("fall-back", "error"), "refused", FAILS),
    (failure("fall-back"), "fell-back", FAILS),
    (failure(), "degraded", FAILS),
    (failure("error", kinds=["this", "more"]), "refused", "fail xfail fail fail"),
    (failure("death", kinds=["this", "flaky"]), "crashed", "fail fail fail fail"),
    (Judgement(lacks=["clone"]), "not-applicable", SKIPS),
    (NotApplicable(reason="no such place"), "not-applicable", SKIPS),
    (NotStarted(reason="no time"), "not-run", SKIPS),
    (LabFault(kind="this", message="unplugged"), "not-run", "error error error error"),
]
every_row = pytest.mark.parametrize(("ending", "outcome", "statuses"), TABLE)


def test_the_table_has_every_outcome_and_status():
    assert {outcome for _, outcome, _ in TABLE} == set(Outcome)
    assert {status for *_, statuses in TABLE for status in statuses.split()} == set(Status)


@every_row
def test_an_ending_and_an_expectation_decide_the_verdict(ending, outcome, statuses):
    verdicts = [decide(ending, expect) for expect in EXPECTATIONS]
    assert [each.status for each in verdicts] == statuses.split()
    assert {each.outcome for each in verdicts} == {outcome}


@every_row
def test_an_interruption_undoes_all_but_a_failure(ending, outcome, statuses):
    for expect in EXPECTATIONS:
        verdict = decide(ending, expect, interrupted=True)
        if statuses.startswith("fail"):
            assert verdict == decide(ending, expect)
        else:
            assert verdict == ("not-run", "skip", INTERRUPTED, ())


@every_row
def test_a_stored_result_has_the_same_status_under_each_expectation(ending, outcome, statuses):
    stored = result_of(records.case(expect=EXPECTATIONS[1]), Provenance(), ending)
    assert [status_of(expect, stored) for expect in EXPECTATIONS] == statuses.split()


def test_a_refusal_for_another_reason_is_flaky():
    assert flakiness(failure("error"), failure("error")) is None
    assert flakiness(failure("error"), failure("error", kinds=["other"])).kind == "flaky"
    assert flakiness(failure("death"), failure("death", kinds=["other"])) is None


def test_no_other_module_gives_a_result_its_outcome_or_status():
    def sets_one(call):
        named = {each.arg: ast.unparse(each.value) for each in call.keywords}
        given = [named.get("outcome", ""), named.get("status", "")]
        return any("Outcome." in it or " Status." in f" {it}" for it in given)

    package = Path(harness.__file__).parent
    makers = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if "harness.core.result" in (text := path.read_text())
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and (sets_one(node) or ast.unparse(node.func) == "Result")
    }
    assert makers == {"scheduler/result.py"}  # which asks the verdict
