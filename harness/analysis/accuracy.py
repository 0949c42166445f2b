"""Whether a device is accurate enough on the user's labelled samples."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from harness.core.accuracy import MEASURES, LabelledAccuracy
from harness.core.figures import percent
from harness.core.finding import Finding
from harness.core.model import AccuracyBounds, Task

KIND = "low-accuracy"

_CHANCE = 0.05
_GROSS_DROP = 0.25  # too much for rounding, even where the samples are too few for a test

_BLAME_THE_BUILD = (
    "See the samples that changed. For a quantised model, calibrate on samples like these, or "
    "allow the loss with `accuracy: {max_drop: ...}` in the catalog."
)
_BLAME_THE_SET_UP = (
    "Check the model's `pixels` and `labels` in the catalog, and the labels themselves. If the "
    "samples are just hard, say what to expect with `accuracy: {at_least: ...}`."
)


def detect_low_accuracy(measured: LabelledAccuracy, bounds: AccuracyBounds) -> Finding | None:
    if _is_clearly_below_golden(measured, bounds.max_drop):
        message = f"the device is less accurate than the golden: {measured.headline}"
        return Finding(kind=KIND, message=message, advice=_BLAME_THE_BUILD)
    if bounds.at_least is not None:
        if measured.score >= bounds.at_least - 1e-12:
            return None
        message = f"{measured.headline}, but the catalog asks for {percent(bounds.at_least)}"
        golden_holds = (measured.golden_score or 0) >= bounds.at_least
    else:
        wrong = _contradicted(measured, measured.errors)
        if 2 * wrong <= measured.samples:
            return None
        message = f"the readings contradict {wrong:,} of the labels: {measured.headline}"
        golden = measured.golden_errors
        golden_holds = bool(golden) and 2 * _contradicted(measured, golden) <= len(golden)
    advice = _BLAME_THE_BUILD if golden_holds else _BLAME_THE_SET_UP
    return Finding(kind=KIND, message=message, advice=advice)


def _contradicted(measured: LabelledAccuracy, errors: Sequence[float]) -> int:
    """A line with a wrong character or two still bears its label out."""
    # A sound detector's IoU with thin lines of text is often only a half.
    most = 0.75 if measured.measure == MEASURES[Task.MASK] else 0.5
    return sum(
        wrong > most * weight for wrong, weight in zip(errors, measured.weights, strict=True)
    )


def _is_clearly_below_golden(measured: LabelledAccuracy, allowed: float) -> bool:
    if measured.golden_score is None or measured.golden_score - measured.score <= allowed + 1e-12:
        return False
    pairs = zip(measured.errors, measured.golden_errors, strict=True)
    losses = [own - golden for own, golden in pairs if own != golden]
    if measured.golden_score - measured.score > _GROSS_DROP and sum(it > 0 for it in losses) > 1:
        return True
    # Were neither side better, each loss would as likely have been a gain.
    spread = math.sqrt(sum(each**2 for each in losses))
    return sum(losses) > NormalDist().inv_cdf(1 - _CHANCE) * spread
