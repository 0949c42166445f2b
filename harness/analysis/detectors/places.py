"""Whether a case ran where it was meant to."""

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.diagnosis import diagnose
from harness.core.build import Place
from harness.core.finding import Finding
from harness.core.result import Stage, Symptom

ORDER = 70
FALLBACK = "place-fallback"
_DRIVER = ("gpu-compile", "gpu-unavailable", "npu-compile", "npu-unavailable")


def place_ran(given: DetectorInput) -> Place | None:
    """The worst place that a predictor reported: one that fell back is enough to say so."""
    best_first = [given.place, *given.traits.satisfied_by]

    def rank(place: Place) -> int:
        if place in best_first:
            return best_first.index(place)
        return len(best_first) + (place == Place.CPU)

    return max(map(Place, filter(str.strip, given.observation.places)), key=rank, default=None)


def fell_back(given: DetectorInput) -> bool:
    return place_ran(given) not in (None, given.place, *given.traits.satisfied_by)


def detect(given: DetectorInput) -> Detection:
    """A fall back is a failure of its own, however right the answers are."""
    if given.earlier.findings or not fell_back(given):
        return Detection()
    message = f"asked for {given.place}, but the model ran on {place_ran(given)}"
    findings = [Finding(kind=FALLBACK, message=message)]
    if (why := diagnose(given.observation.log)).kind in _DRIVER:
        evidence = [line.removeprefix("harness warning: ") for line in why.evidence]
        findings.append(
            Finding(kind=why.kind, message=evidence[0], evidence=evidence[1:], advice=why.advice)
        )
    return Detection(findings=findings, symptoms=(Symptom.FALL_BACK,), stage=Stage.LOAD)
