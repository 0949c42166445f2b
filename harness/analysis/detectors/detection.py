"""What one detector makes of an observation."""

from collections.abc import Iterable

from harness.core.data import Frozen
from harness.core.finding import Finding
from harness.core.result import Symptom


class Detection(Frozen):
    findings: tuple[Finding, ...] = ()
    symptoms: tuple[Symptom, ...] = ()  # beyond those that the events themselves show
    warnings: tuple[str, ...] = ()
    inconclusive: tuple[str, ...] = ()  # kinds that it had too little data for
    notes: tuple[str, ...] = ()


def combine(detections: Iterable[Detection]) -> Detection:
    """All that they say, in their order and without repeats."""
    parts = list(detections)
    return Detection.model_validate(
        {
            field: dict.fromkeys(item for part in parts for item in getattr(part, field)).keys()
            for field in Detection.model_fields
        }
    )
