"""Puts every gate to every deliverable, and applies the waivers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from harness.campaigns.signoff.gates import GATES
from harness.campaigns.signoff.review import Assessment, Review
from harness.core.case import Case
from harness.core.signoff import Exclusion, Gate, GateCheck, GateState, Retraction

_EMULATED = "the device is emulated, and the policy does not say accept_emulated"


class Wanted(NamedTuple):
    """A case that could change the decision, and the gate that asks for it."""

    gate: Gate
    case: Case
    mends: bool  # whether a pass would show that a failure was the set-up's


@dataclass(frozen=True)
class Appraisal:
    """Where a sign-off stands, on the evidence so far."""

    checks: Sequence[GateCheck] = ()
    wanted: Sequence[Wanted] = ()
    compared: bool = False
    not_counted: Sequence[Exclusion] = ()
    retractions: Sequence[Retraction] = ()


def appraise(reviews: Sequence[Review], today: date) -> Appraisal:
    checks, wanted, compared = [], [], False
    for review in reviews:
        for gate, assess in GATES.items():
            for said in assess(review):
                check = _as_check(review, gate, said, today)
                checks.append(check)
                compared |= said.compared
                if check.blocks and _can_vouch(review):
                    mends = said.state == GateState.FAILED
                    wanted += [Wanted(gate, case, mends) for case in said.wanted]
    failures = [review.failures for review in reviews]
    counted = {each.ref for found in failures for each in found.counted}
    passed_over = {ref: why for found in failures for ref, why in found.not_counted.items()}
    return Appraisal(
        checks,
        wanted,
        compared,
        [Exclusion(**dict(ref), why=why) for ref, why in passed_over.items() if ref not in counted],
        list(dict.fromkeys(each for found in failures for each in found.retractions)),
    )


def _as_check(review: Review, gate: Gate, said: Assessment, today: date) -> GateCheck:
    base = review.deliverable.base
    check = GateCheck(
        gate=gate,
        device=base.device,
        model=base.model.name,
        variant=review.deliverable.variant,
        emulated=review.emulated,
        standing=said.state,
        message=said.message,
        kind=said.kind,
    )
    if said.state == GateState.MET:
        return check
    check = check.but(more_needed=said.more_needed, cases=said.cases, next_step=said.next_step)
    if said.state == GateState.UNPROVEN and not _can_vouch(review):
        check = check.but(message=_EMULATED, more_needed=None, next_step="")
    covering = (each for each in review.policy.waivers if each.covers(check, today))
    return check.but(waiver=next(covering, None)) if check.blocks else check


def _can_vouch(review: Review) -> bool:
    return review.policy.accept_emulated or not review.emulated
