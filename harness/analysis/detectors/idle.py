"""Processor time that a worker uses with nothing to do, which drains a battery.

A thread pool may spin for a moment, in case more work comes. So only spinning that outlasts two
seconds counts, and the agent prolongs a rest until it stops or has.
"""

from harness.analysis.detectors import Detection, DetectorInput
from harness.core.finding import Finding

ORDER = 55
KIND = "idle-cpu"
_GRACE = 2e9
_SHARE = 0.25  # of a core
_LEAST_SHARE = 0.02  # that a spinning thread still gets on a crowded device


def detect(given: DetectorInput) -> Detection:
    rests = given.observation.rests
    for rest in rests:
        share = (rest.busy or 0) / max(rest.span, 1)
        spins = share >= _SHARE or (rest.restless and share >= _LEAST_SHARE)
        if spins and rest.rested - rest.span >= _GRACE:
            crowded = "" if share >= _SHARE else ", and wants more than the busy device gives it"
            message = (
                f"after {rest.rested / 1e9:.1f} s with nothing to do, the worker still uses "
                f"{share:.0%} of a core{crowded}"
            )
            advice = "Look for a thread that polls or spins, where it should wait."
            return Detection(findings=(Finding(kind=KIND, message=message, advice=advice),))
    return Detection(inconclusive=(KIND,) if any(it.busy is None for it in rests) else ())
