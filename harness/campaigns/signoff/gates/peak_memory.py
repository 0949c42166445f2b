"""The peak resident size with one predictor is within a limit."""

from collections.abc import Iterator

from harness.campaigns.signoff import timing
from harness.campaigns.signoff.review import Assessment, Review
from harness.core.figures import size
from harness.core.signoff import GateState


def peak_memory(review: Review) -> Iterator[Assessment]:
    if not (limit := review.gates.peak_memory):
        return
    timed = timing.timed(review)
    if peaks := {peak: it.ref for it in timed if (peak := it.result.metrics.peak_rss_bytes)}:
        peak = max(peaks)
        message = f"{size(peak)} resident with one predictor, and the limit is {size(limit)}"
        state = GateState.MET if peak <= limit else GateState.FAILED
        yield Assessment(state, message, cases=[peaks[peak]])
    elif timed:
        yield Assessment(GateState.UNPROVEN, "the device does not let us read it")
    else:
        yield review.lacking("not yet measured", [review.deliverable.case(timing.TIMING)])
