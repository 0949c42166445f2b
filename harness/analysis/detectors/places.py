"""Whether a case ran where it was meant to."""

from harness.analysis.detectors.detection import Detection
from harness.analysis.diagnosis import diagnose
from harness.core.build import Place, PlaceTraits
from harness.core.finding import Finding
from harness.core.observation import Observation
from harness.core.result import Symptom

FALLBACK = "place-fallback"
_DRIVER = ("gpu-compile", "gpu-unavailable")


def place_ran(observation: Observation, asked: Place, traits: PlaceTraits) -> Place | None:
    """The worst place that a predictor reported: one that fell back is enough to say so."""
    best_first = [asked, *traits.satisfied_by]

    def rank(place: Place) -> int:
        if place in best_first:
            return best_first.index(place)
        return len(best_first) + (place == Place.CPU)

    return max(map(Place, filter(str.strip, observation.places)), key=rank, default=None)


def detect_fall_back(observation: Observation, asked: Place, traits: PlaceTraits) -> Detection:
    """A fall back is a failure of its own, however right the answers are."""
    ran = place_ran(observation, asked, traits)
    if ran in (None, asked, *traits.satisfied_by):
        return Detection()
    findings = [Finding(kind=FALLBACK, message=f"asked for {asked}, but the model ran on {ran}")]
    if (why := diagnose(observation.log)).kind in _DRIVER:
        evidence = [line.removeprefix("harness warning: ") for line in why.evidence]
        findings.append(
            Finding(kind=why.kind, message=evidence[0], evidence=evidence[1:], advice=why.advice)
        )
    return Detection(findings=findings, symptoms=(Symptom.FALL_BACK,))
