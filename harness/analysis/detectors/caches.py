"""Whether the cache that a case was given served it."""

from harness.analysis.detectors.remarks import remarks
from harness.analysis.diagnosis import diagnose
from harness.core.compiled import CacheState, CacheUse
from harness.core.finding import Finding
from harness.core.observation import Observation
from harness.core.result import Judgement, Stage, Symptom

MISMATCH = "cache-mismatch"


def held_to_cache(judgement: Judgement, cache: CacheUse, observation: Observation) -> Judgement:
    """A refusal fails the case even though the runtime recovers: the cache was to spare it that."""
    states = observation.cache_states
    # Not the first reply: a load that uses a new cache may answer before the one that built it.
    judgement = judgement.but(cache_state=max(states, key=list(CacheState).index, default=None))
    said = [line for line in remarks(observation, "warning") if diagnose(line).kind == MISMATCH]
    if said:
        sound = CacheState.USED in states and not judgement.findings
        then = ". The device rebuilt it, and answered correctly from the new one" if sound else ""
        finding = Finding(kind=MISMATCH, message=said[0] + then, advice=diagnose(said[0]).advice)
    elif judgement.findings or not observation.places:
        return judgement
    elif cache.file and judgement.cache_state != CacheState.USED:
        finding = Finding(kind=MISMATCH, message="the runtime did not use the cache, nor say why")
    elif judgement.metrics.process_starts > 1 and CacheState.USED not in states:
        return judgement.but(warnings=(*judgement.warnings, "no load used the cache"))
    else:
        return judgement
    if judgement.findings:
        return judgement.but(findings=(*judgement.findings, finding))
    return judgement.but(symptoms=(Symptom.ERROR,), failed_stage=Stage.LOAD, findings=(finding,))
