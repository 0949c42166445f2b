"""What the detectors make of what the agent saw."""

from harness.analysis.detectors.caches import held_to_cache
from harness.analysis.detectors.detection import Detection, combine
from harness.analysis.detectors.failures import explain, wrong_output
from harness.analysis.detectors.faults import INEFFECTIVE, detect_fault_handling
from harness.analysis.detectors.growth import detect_growth
from harness.analysis.detectors.pacing import detect_lateness
from harness.analysis.detectors.places import detect_fall_back, place_ran
from harness.analysis.detectors.remarks import remarks
from harness.analysis.detectors.slowdown import detect_slowdown
from harness.analysis.measures import measure
from harness.core.build import Capability, PlaceTraits
from harness.core.case import Case
from harness.core.figures import plural
from harness.core.metrics import Metrics
from harness.core.observation import Observation, Phase
from harness.core.result import Judgement, Stage, Symptom
from harness.core.scenario import Scenario

_UNFAULTED = tuple(phase for phase in Phase if phase not in (Phase.FAULT, Phase.AFTER))


def judge(
    observation: Observation, case: Case, capabilities: frozenset[Capability], place: PlaceTraits
) -> Judgement:
    scenario, declared = case.scenario, observation.declared
    capabilities = frozenset(c for c in Capability if declared.get(c, c in capabilities))
    if observation.ending == "not-applicable":
        return Judgement(lacks=sorted(scenario.needs - capabilities))
    metrics = measure(observation, scenario)
    trends = observation.until_consulted
    growth = detect_growth(trends, scenario.trend_checks)
    seen = combine(
        [
            _detect_wrong_output(observation),
            growth,  # ahead of the failures, which a leak may well have caused
            _detect_failures(observation, growth),
            detect_fault_handling(observation, scenario, capabilities),
            detect_slowdown(trends, scenario.trend_checks),
            detect_lateness(observation, scenario),
        ]
    )
    warnings = seen.warnings
    if not seen.findings and (unsure := [k for k in seen.inconclusive if k != INEFFECTIVE]):
        basis = plural(metrics.inferences, "inference")
        warnings += (f"inconclusive on {', '.join(unsure)}: too little data in {basis}",)
    fall_back = detect_fall_back(observation, case.place, place)
    judgement = Judgement(
        warnings=warnings,
        inconclusive=seen.inconclusive,
        notes=seen.notes,
        metrics=metrics,
        place_ran=place_ran(observation, case.place, place),
        fell_back=bool(fall_back.findings),
        arithmetic=place.precision,
    )
    if seen.findings:
        judgement = judgement.but(
            findings=seen.findings,
            symptoms=(*seen.symptoms, *_symptoms(observation, seen)),
            failed_stage=_stage(observation, scenario, metrics),
        )
    elif fall_back.findings:
        judgement = judgement.but(
            findings=fall_back.findings, symptoms=fall_back.symptoms, failed_stage=Stage.LOAD
        )
    if case.cache:
        judgement = held_to_cache(judgement, case.cache, observation)
    return _with_remarks(judgement, observation, scenario)


def _with_remarks(judgement: Judgement, seen: Observation, scenario: Scenario) -> Judgement:
    # What a worker says under a fault is what the fault was for.
    said = () if scenario.faults else remarks(seen, "warning")
    told = [finding.message for finding in judgement.findings]
    warnings = [
        line for line in said if not any(line.startswith(it[:200]) or line in it for it in told)
    ]
    notes = (*judgement.notes, *remarks(seen, "note"))
    return judgement.but(warnings=(*judgement.warnings, *warnings), notes=notes)


def _detect_wrong_output(observation: Observation) -> Detection:
    mismatches = [each for each in observation.mismatches if each.answer.phase in _UNFAULTED]
    finding = wrong_output(observation.during(*_UNFAULTED), mismatches)
    return Detection(findings=(finding,) if finding else ())


def _detect_failures(observation: Observation, growth: Detection) -> Detection:
    failures = [each for each in observation.failures if each.phase in _UNFAULTED]
    measured = {finding.kind for finding in growth.findings}
    return Detection(findings=tuple(f for f in map(explain, failures) if f.kind not in measured))


def _symptoms(observation: Observation, seen: Detection) -> list[Symptom]:
    wrong = any(finding.kind in ("wrong-output", "no-recovery") for finding in seen.findings)
    kinds = {failure.kind for failure in observation.failures}
    shown = {
        Symptom.WRONG_ANSWER: wrong and observation.mismatches,
        Symptom.DEATH: kinds & {"death", "hang"},
        Symptom.ERROR: "error" in kinds,
    }
    return [symptom for symptom, sign in shown.items() if sign]


def _stage(observation: Observation, scenario: Scenario, metrics: Metrics) -> Stage:
    """A failure is put down to stress only if the model did work for a while."""
    if metrics.wrong and (metrics.wrong == metrics.checked or not scenario.duration):
        return Stage.COMPARE
    if metrics.inferences and scenario.duration:
        return Stage.STRESS
    starting = any(failure.phase == Phase.START for failure in observation.failures)
    return Stage.LOAD if starting else Stage.RUN
