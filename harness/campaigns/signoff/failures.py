"""Sorts a build's stored failures: those that count against a deliverable, and the others."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.analysis.verdict import status_of
from harness.campaigns.signoff import rule
from harness.campaigns.signoff.deliverables import Deliverable
from harness.campaigns.signoff.evidence import PASSED, Evidence, Recurrence
from harness.core.case import Case
from harness.core.result import Result, Status
from harness.core.run import CaseRef
from harness.core.signoff import Retraction
from harness.store.evidence import ResultKey


class CountedFailure(NamedTuple):
    result: Result
    rows: Sequence[ResultKey]  # each time that it was seen
    ref: CaseRef
    kinds: Sequence[str]
    case: Case  # the same request, of the model and the build as the policy names them
    ships: bool  # False for the file of another cell of a required matrix


@dataclass
class Failures:
    counted: list[CountedFailure] = field(default_factory=list)
    not_counted: dict[CaseRef, str] = field(default_factory=dict)
    retractions: list[Retraction] = field(default_factory=list)


def failures_of(deliverable: Deliverable, evidence: Evidence, devices: Collection[str]) -> Failures:
    """`devices` are all that the policy ships to. Each has deliverables of its own."""
    base, found = deliverable.base, Failures()
    for failure, forms in _with_forms(deliverable, evidence):
        result, ships = failure.result, forms[0] is base
        # No suite's expectation excuses the very form that ships.
        if not ships and _is_expected(result, forms):
            continue
        if evidence.is_on_device(result, base):
            if not evidence.has_own_files_of(result, forms[0]):
                continue
            why = rule.why_not_counted(result, deliverable.places, deliverable.required)
            if not why and _was_the_set_up(failure, _asked_again(result.case, forms[0]), evidence):
                why = "the device lacked a library, and the same case has passed there since"
        elif result.case.device in devices:
            continue
        else:
            why = f"the policy does not ship to {result.case.device}"
        if not why:
            found.retractions += failure.retractions
        if failure.rows and why:
            found.not_counted[failure.ref] = why
        elif failure.rows:
            kinds = rule.counted_kinds(result, deliverable.required)
            again = _asked_again(result.case, forms[0])
            found.counted.append(
                CountedFailure(result, failure.rows, failure.ref, kinds, again, ships)
            )
            next(evidence.cite(failure.rows))
    return found


def _with_forms(
    deliverable: Deliverable, evidence: Evidence
) -> list[tuple[Recurrence, list[Case]]]:
    """Each failure, with the cases that would load the same artifact. What ships comes first."""
    found: dict[int, tuple[Recurrence, list[Case]]] = {}
    others = [case for case in deliverable.required if not deliverable.is_as_shipped(case)]
    for case in (deliverable.base, *others):
        for failure in evidence.failures(case):
            found.setdefault(id(failure), (failure, []))[1].append(case)
    return list(found.values())


def _was_the_set_up(failure: Recurrence, case: Case, evidence: Evidence) -> bool:
    if not (failure.rows and rule.could_not_start(failure.result)):
        return False
    newest = next(evidence.of_case(case), None)
    return bool(newest and newest.result.status in PASSED and newest.row > failure.rows[0])


def _is_expected(failure: Result, cells: Sequence[Case]) -> bool:
    """By the required cells that are most like it, and never by the suite that ran it."""
    ran = failure.case
    closest = [it for it in cells if (it.place, it.threads) == (ran.place, ran.threads)] or cells
    return all(status_of(cell.expect, failure) == Status.XFAIL for cell in closest)


def _asked_again(failed: Case, form: Case) -> Case:
    return form.but(
        scenario=failed.scenario,
        beside=form.beside if form.scenario.models == failed.scenario.models else failed.beside,
        place=failed.place,
        threads=failed.threads,
        shapes=failed.shapes,
    )
