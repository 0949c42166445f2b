"""Accuracy on the user's labelled data: above a floor, and not far below the last release's."""

from collections.abc import Iterator

from harness.analysis.statistics.paired import paired_drop
from harness.campaigns.signoff.evidence import Stored
from harness.campaigns.signoff.last_release import obstacle
from harness.campaigns.signoff.rates import as_percent
from harness.campaigns.signoff.review import Assessment, Review
from harness.core.accuracy import ACCURACY
from harness.core.case import Case
from harness.core.figures import plural
from harness.core.signoff import GateState
from harness.models.datasets import is_labelled

_NO_LABELS = "Give the model a labelled folder in the catalog, or turn the gate off for it."


def accuracy(review: Review) -> Iterator[Assessment]:
    if not (limits := review.gates.accuracy):
        return
    case = review.deliverable.case(ACCURACY)
    if not is_labelled(case.model):
        yield Assessment(GateState.UNPROVEN, "the model has no labelled data", next_step=_NO_LABELS)
    elif not (stored := _measured(review, case)):
        yield review.lacking("not yet measured", [case])
    else:
        if limits.at_least is not None:
            yield _floor(stored, limits.at_least)
        if limits.max_drop is not None:
            yield obstacle(review) or _drop(review, case, stored, limits.max_drop)


def _measured(review: Review, case: Case) -> Stored | None:
    return next((each for each in review.evidence.of_case(case) if each.result.labelled), None)


def _floor(stored: Stored, floor: float) -> Assessment:
    found = stored.result.labelled
    assert found
    message = (
        f"{found.measure} is {as_percent(found.score)} on {plural(found.samples, 'sample')}, "
        f"and the floor is {as_percent(floor)}"
    )
    state = GateState.MET if found.score >= floor - 1e-9 else GateState.FAILED
    return Assessment(state, message, kind="floor", cases=[stored.ref])


def _drop(review: Review, case: Case, stored: Stored, most: float) -> Assessment:
    """Both results have one workload, so their samples can be paired."""
    twin = review.on_last_release(case)
    if not (before := _measured(review, twin)):
        return review.lacking(f"{twin.build} has not been measured", [twin])
    now, then = stored.result.labelled, before.result.labelled
    assert now and then and now.data == then.data
    estimate, low, high = paired_drop(
        then.errors, now.errors, now.weights, review.policy.confidence
    )
    message = (
        f"{now.measure} is {as_percent(now.score)}, and {as_percent(then.score)} with "
        f"{twin.build}: a drop of {estimate:.2%} ({low:.2%} to {high:.2%}, on "
        f"{plural(now.samples, 'sample')}), and the limit is {as_percent(most)}"
    )
    cases = [stored.ref, before.ref]
    said = Assessment(GateState.MET, message, kind="drop", cases=cases, compared=True)
    if high <= most:
        return said
    if low > most:
        return said._replace(state=GateState.FAILED)
    return said._replace(state=GateState.UNPROVEN, next_step="Label more samples, to narrow it.")
