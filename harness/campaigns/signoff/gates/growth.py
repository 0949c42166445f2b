"""Each leak detector has concluded that there is none, over inferences and over loads."""

from collections.abc import Iterator
from itertools import islice

from harness.campaigns.signoff.review import Assessment, Review
from harness.campaigns.signoff.rule import alike
from harness.core.scenario import Check, Scenario
from harness.core.signoff import GateState

_LEAKS = (Check.MEMORY_LEAK, Check.DESCRIPTOR_LEAK, Check.THREAD_LEAK, Check.FILE_LEAK)
INFERENCES = Scenario(name="inferences", checks=_LEAKS)
LOADS = Scenario(name="loads", reload_every=1, checks=_LEAKS)

_LONGEST_WATCH = 120  # a detector that is still unsure then cannot read what it needs
_NEWEST = 30


def is_plain(scenario: Scenario) -> bool:
    """Whether it has no fault, no misuse and no other model."""
    return not (scenario.faults or scenario.force or scenario.models)


def growth(review: Review) -> Iterator[Assessment]:
    if not review.gates.growth:
        return
    leaks = {
        finding.kind: (finding.message, failure.ref)
        for failure in review.failures.counted
        if failure.ships and is_plain(failure.result.case.scenario)
        for finding in failure.result.findings
        if finding.kind in _LEAKS
    }
    for kind, (message, ref) in leaks.items():
        yield Assessment(GateState.FAILED, f"{kind}: {message}", kind=kind, cases=[ref])
    doubts, wanted = [], []
    for scenario in (INFERENCES, LOADS):
        if unsure := _unsure(review, scenario, [kind for kind in _LEAKS if kind not in leaks]):
            doubts.append(f"{', '.join(unsure)} over {scenario.name}")
            if (duration := 2 * _longest_try(review, scenario)) <= _LONGEST_WATCH:
                wanted.append(review.deliverable.case(scenario.but(duration=duration)))
    if doubts:
        message = f"no conclusive evidence on {'; nor on '.join(doubts)}"
        yield Assessment(GateState.UNPROVEN, message, wanted)
    elif not leaks:
        message = (
            "memory, descriptors, threads and files stay level, over inferences and over loads"
        )
        yield Assessment(GateState.MET, message)


def _unsure(review: Review, like: Scenario, kinds: list[Check]) -> list[Check]:
    def watches(it: Scenario) -> bool:
        return is_plain(it) and bool(it.reload_every) == bool(like.reload_every) and bool(it.checks)

    for _, result in islice(review.evidence.passes(review.deliverable.base, watches), _NEWEST):
        if result.metrics.checked:
            cleared = set(result.case.scenario.trend_checks) - set(result.inconclusive)
            if not (kinds := [kind for kind in kinds if kind not in cleared]):
                break
    return kinds


def _longest_try(review: Review, scenario: Scenario) -> float:
    tries = review.evidence.passes(review.deliverable.base, lambda it: alike(it, scenario))
    return max([5, *(result.case.scenario.duration for _, result in islice(tries, _NEWEST))])
