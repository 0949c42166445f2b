"""Whether the cache that a case was given served it."""

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.detectors.remarks import remarks
from harness.analysis.diagnosis import diagnose
from harness.core.compiled import CacheState
from harness.core.finding import Finding
from harness.core.observation import Observation
from harness.core.result import Stage, Symptom

ORDER = 80
MISMATCH = "cache-mismatch"


def cache_state(observation: Observation) -> CacheState | None:
    """Not the first reply: a load that uses a new cache may answer before the one that built it."""
    return max(observation.cache_states, key=list(CacheState).index, default=None)


def detect(given: DetectorInput) -> Detection:
    """A refusal fails the case even though the runtime recovers: the cache was to spare it that."""
    seen, failed = given.observation, bool(given.earlier.findings)
    if not given.cache:
        return Detection()
    used = CacheState.USED in seen.cache_states
    if said := [line for line in remarks(seen, "warning") if diagnose(line).kind == MISMATCH]:
        then = ". The device rebuilt it, and answered correctly from the new one"
        message = said[0] + (then if used and not failed else "")
        finding = Finding(kind=MISMATCH, message=message, advice=diagnose(said[0]).advice)
    elif failed or not seen.places:
        return Detection()
    elif given.cache.file and cache_state(seen) != CacheState.USED:
        finding = Finding(kind=MISMATCH, message="the runtime did not use the cache, nor say why")
    else:
        unused = not used and sum(tick.starts for tick in seen.ticks) > 1
        return Detection(warnings=("no load used the cache",) if unused else ())
    symptoms = () if failed else (Symptom.ERROR,)
    return Detection(findings=(finding,), symptoms=symptoms, stage=Stage.LOAD)
