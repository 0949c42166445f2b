"""Whether there is a last release to compare with, and whether it can run the model."""

from harness.campaigns.signoff.review import Assessment, Review
from harness.core.result import Outcome, Result, Stage
from harness.core.signoff import GateState

# What is wrong then is the old build or its set-up, and not the model that it was given.
_CANNOT_START = {"library-missing", "missing-module", "abi-mismatch", "out-of-memory"}
_CURE = "Mend the last release's set-up on the device, or name another with --last-release."


def obstacle(review: Review) -> Assessment | None:
    """What a gate says in place of a comparison. None if the last release has run the model."""
    if not review.last_release:
        message = "not checked: there is no last release. Name one with --last-release"
        return Assessment(GateState.WARNING, message)
    case, release = review.on_last_release(review.deliverable.base), review.last_release.spec
    if not (stored := next(review.evidence.of_case(case), None)):
        return review.lacking(f"{release} has not run this model", [case])
    result = stored.result
    if result.metrics.inferences:
        return None
    said = result.findings[0].message if result.findings else result.reason
    if _is_clean_refusal(result):
        message = f"not checked: {release} cannot run this model: {said}"
        return Assessment(GateState.WARNING, message, cases=[stored.ref])
    message = f"{release} could not start, so nothing was compared: {said}"
    # What kept it from starting may be mended without a change to anything that it loaded.
    again = [] if stored.row.run == review.evidence.run else [case]
    return Assessment(GateState.UNPROVEN, message, again, cases=[stored.ref], next_step=_CURE)


def _is_clean_refusal(result: Result) -> bool:
    """Whether the release, in working order, said that this model is not for it."""
    if result.outcome == Outcome.NOT_APPLICABLE:
        return not result.artifact  # with one, it is the worker that cannot run on the device
    if result.outcome != Outcome.REFUSED or {it.kind for it in result.findings} & _CANNOT_START:
        return False
    return result.failed_stage == Stage.CONVERT or bool(result.metrics.loads)
