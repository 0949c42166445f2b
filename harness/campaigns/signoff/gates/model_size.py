"""The artifact, with the files that must lie beside it, is within a limit."""

from collections.abc import Iterator

from harness.campaigns.signoff.review import Assessment, Review
from harness.core.figures import size
from harness.core.signoff import GateState


def model_size(review: Review) -> Iterator[Assessment]:
    if not (limit := review.gates.model_size):
        return
    base = review.deliverable.base
    if not (review.any_result and (total := review.evidence.artifact_bytes(base))):
        yield Assessment(GateState.UNPROVEN, "no case has run this artifact")
        return
    state = GateState.MET if total <= limit else GateState.FAILED
    yield Assessment(state, f"{size(total)}, and the limit is {size(limit)}")
