"""The verdict on what the agent saw."""

from harness.analysis.detection import Detection, combine
from harness.analysis.failures import explain, wrong_output
from harness.analysis.faults import INEFFECTIVE, detect_fault_handling
from harness.analysis.growth import detect_growth
from harness.analysis.measures import measure
from harness.analysis.pacing import detect_lateness
from harness.analysis.places import lowest
from harness.analysis.slowdown import detect_slowdown
from harness.core.build import Capability
from harness.core.figures import plural
from harness.core.metrics import Metrics
from harness.core.observation import Observation, Phase
from harness.core.result import Judgement, Outcome, Stage
from harness.core.scenario import Scenario

_UNFAULTED = tuple(phase for phase in Phase if phase not in (Phase.FAULT, Phase.AFTER))


def judge(
    observation: Observation, scenario: Scenario, capabilities: frozenset[Capability]
) -> Judgement:
    declared = observation.declared
    capabilities = frozenset(c for c in Capability if declared.get(c, c in capabilities))
    if observation.ending == "not-applicable":
        lacking = ", ".join(sorted(scenario.needs - capabilities))
        return Judgement(
            outcome=Outcome.NOT_APPLICABLE, notes=(f"the worker does not declare {lacking}",)
        )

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
    outcome = _outcome(observation, seen) if seen.findings else None
    return Judgement(
        outcome=outcome or (Outcome.WARNING if warnings else Outcome.WORKS),
        failed_stage=_stage(observation, scenario, metrics) if outcome else None,
        findings=seen.findings,
        warnings=warnings,
        inconclusive=seen.inconclusive,
        notes=seen.notes,
        metrics=metrics,
        place_ran=lowest(observation.places),
    )


def _detect_wrong_output(observation: Observation) -> Detection:
    mismatches = [each for each in observation.mismatches if each.answer.phase in _UNFAULTED]
    finding = wrong_output(observation.during(*_UNFAULTED), mismatches)
    return Detection(findings=(finding,) if finding else ())


def _detect_failures(observation: Observation, growth: Detection) -> Detection:
    failures = [each for each in observation.failures if each.phase in _UNFAULTED]
    measured = {finding.kind for finding in growth.findings}
    return Detection(findings=tuple(f for f in map(explain, failures) if f.kind not in measured))


def _outcome(observation: Observation, seen: Detection) -> Outcome:
    if observation.mismatches and any(
        finding.kind in ("wrong-output", "no-recovery") for finding in seen.findings
    ):
        return Outcome.WRONG
    kinds = {failure.kind for failure in observation.failures}
    if kinds & {"death", "hang"}:
        return Outcome.CRASHED
    return Outcome.REFUSED if "error" in kinds else Outcome.DEGRADED


def _stage(observation: Observation, scenario: Scenario, metrics: Metrics) -> Stage:
    """A failure is put down to stress only if the model did work for a while."""
    if metrics.wrong and (metrics.wrong == metrics.checked or not scenario.duration):
        return Stage.COMPARE
    if metrics.inferences and scenario.duration:
        return Stage.STRESS
    starting = any(failure.phase == Phase.START for failure in observation.failures)
    return Stage.LOAD if starting else Stage.RUN
