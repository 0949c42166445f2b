"""The results of one predictor left alone, which the gates on time and memory read."""

from itertools import islice

from harness.campaigns.signoff.evidence import PASSED, Stored
from harness.campaigns.signoff.review import Assessment, Review
from harness.core.result import Result
from harness.core.scenario import Scenario
from harness.core.signoff import GateState

TIMING = Scenario(name="timing", description="One lane, timed.", duration=1, checks=())

EMULATED = Assessment(GateState.UNPROVEN, "an emulated device says nothing about time")
ASLEEP = Assessment(
    GateState.UNPROVEN,
    "the phone's screen was not seen to stay on, and a sleeping phone's times say nothing",
    next_step="Unlock the phone and keep its screen on; `harness doctor --device NAME` says how.",
)

_NEWEST = 30


def timed(review: Review) -> list[Stored]:
    found = review.evidence.of_case(review.deliverable.case(TIMING))
    return list(islice((each for each in found if each.result.status in PASSED), _NEWEST))


def tells_time(result: Result) -> bool:
    return not (result.emulated or (result.facts and result.facts.may_have_slept))


def has_just_slept(review: Review, results: list[Stored]) -> bool:
    """Whether this very sign-off found the phone asleep, so that trying again is of no use."""
    return any(it.row.run == review.evidence.run and not tells_time(it.result) for it in results)
