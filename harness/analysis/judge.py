"""What the detectors make of what the agent saw."""

from dataclasses import replace

from harness.analysis.detectors import Detection, DetectorInput, detectors
from harness.analysis.detectors.caches import cache_state
from harness.analysis.detectors.faults import INEFFECTIVE
from harness.analysis.detectors.places import fell_back, place_ran
from harness.analysis.exhibits import exhibits
from harness.analysis.measures import measure
from harness.core.build import Capability, PlaceTraits
from harness.core.case import Case
from harness.core.figures import plural
from harness.core.metrics import Metrics
from harness.core.observation import Observation, Phase
from harness.core.result import Judgement, Stage
from harness.core.scenario import Scenario


def judge(
    observation: Observation, case: Case, capabilities: frozenset[Capability], place: PlaceTraits
) -> Judgement:
    scenario, declared = case.scenario, observation.declared
    capabilities = frozenset(c for c in Capability if declared.get(c, c in capabilities))
    if observation.ending == "not-applicable":
        return Judgement(lacks=sorted(scenario.needs - capabilities))
    given = DetectorInput(observation, scenario, capabilities, case.place, place, case.cache)
    found = Detection()
    for detect in detectors():
        found = found.followed_by(detect(replace(given, earlier=found)))
    metrics = measure(observation, scenario)
    warnings = found.warnings
    if not found.findings and (unsure := [k for k in found.inconclusive if k != INEFFECTIVE]):
        basis = plural(metrics.inferences, "inference")
        warnings += (f"inconclusive on {', '.join(unsure)}: too little data in {basis}",)
    stage = found.stage or _stage(observation, scenario, metrics)
    return Judgement(
        findings=found.findings,
        symptoms=found.symptoms if found.findings else (),
        failed_stage=stage if found.findings else None,
        warnings=warnings,
        inconclusive=found.inconclusive,
        notes=found.notes,
        metrics=metrics,
        exhibits=exhibits(observation),
        place_ran=place_ran(given),
        fell_back=fell_back(given),
        arithmetic=place.precision,
        cache_state=cache_state(observation) if case.cache else None,
    )


def _stage(observation: Observation, scenario: Scenario, metrics: Metrics) -> Stage:
    """A failure is put down to stress only if the model did work for a while."""
    if metrics.wrong and (metrics.wrong == metrics.checked or not scenario.duration):
        return Stage.COMPARE
    if metrics.inferences and scenario.duration:
        return Stage.STRESS
    starting = any(failure.phase == Phase.START for failure in observation.failures)
    return Stage.LOAD if starting else Stage.RUN
