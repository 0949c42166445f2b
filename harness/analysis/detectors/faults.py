"""What the runtime did under a fault, held against what its build declares."""

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.detectors.failures import explain, symptoms
from harness.analysis.detectors.outputs import wrong_output
from harness.core.build import Capability
from harness.core.figures import plural
from harness.core.finding import Finding
from harness.core.observation import Observation, Phase
from harness.core.result import Symptom
from harness.core.scenario import DRIVER_FAULTS, Fault

ORDER = 40
INEFFECTIVE = "fault"
NO_RECOVERY = "no-recovery"

# These leave the runtime all that it needs, so nothing may fail under them.
_HARMLESS = frozenset({Fault.REPLACE, Fault.CONTENTION, Fault.STOP, Fault.KILL})


def detect(given: DetectorInput) -> Detection:
    observation, scenario = given.observation, given.scenario
    failures = [each for each in observation.failures if each.phase == Phase.FAULT]
    # If the device was lost, the tick that tells of a failure never came.
    answers = [each for each in observation.mismatches if each.answer.phase == Phase.FAULT]
    if not (observation.during(Phase.FAULT) or failures or answers):
        return Detection()
    under = f"under {' and '.join(scenario.faults)}"
    harmless = _HARMLESS.issuperset(scenario.faults)
    findings: list[Finding] = []
    warnings: list[str] = []

    def weigh(finding: Finding, excuse: Capability | None) -> None:
        """It is only a warning if the build never promised otherwise."""
        message = f"{under}, {finding.message}"
        if excuse is None or excuse in given.capabilities or scenario.strict:
            findings.append(finding.but(message=message))
        else:
            warnings.append(f"{message} ({finding.kind}); the build does not declare {excuse}")

    if wrong := wrong_output(observation, [Phase.FAULT]):
        weigh(wrong, Capability.CHECKSUM if Fault.FLIP in scenario.faults else None)
    for kind, failure in {each.kind: each for each in reversed(failures)}.items():
        if kind == "death" and not harmless:
            weigh(explain(failure), Capability.CLEAN_ERRORS)
        elif kind != "error" or harmless:
            weigh(explain(failure), None)

    lasting = _lasting_damage(observation)
    if lasting:
        findings.append(
            lasting.but(kind=NO_RECOVERY, message=f"after the fault had ended, {lasting.message}")
        )
    idle = [fault for fault in scenario.faults if not _took_effect(fault, observation)]
    warnings += [f"the fault {fault} did not take effect on this device" for fault in idle]
    recovery = "did not recover" if lasting else "recovered" if observation.ending == "done" else ""
    note = f"{under}: {_behaviour(observation)}" + (f"; {recovery}" if recovery else "")
    answered_wrongly = observation.mismatches and any(
        finding.kind in ("wrong-output", NO_RECOVERY) for finding in findings
    )
    shown = [Symptom.WRONG_ANSWER] if answered_wrongly else symptoms(observation.failures)
    return Detection(
        findings=tuple(findings),
        symptoms=shown if findings else (),
        warnings=tuple(warnings),
        inconclusive=(INEFFECTIVE,) if idle else (),
        notes=() if len(idle) == len(scenario.faults) else (note,),
    )


def _took_effect(fault: Fault, observation: Observation) -> bool:
    if fault in DRIVER_FAULTS:  # which the agent can only offer to the driver's loader
        return bool(_fell_to(observation)) or any(
            failure.phase == Phase.FAULT for failure in observation.failures
        )
    return bool(observation.strikes.get(fault))


def _fell_to(observation: Observation) -> str:
    others = (each for each in observation.faulted_places if each not in observation.places)
    return " and ".join(dict.fromkeys(map(str.lower, others)))


def _lasting_damage(observation: Observation) -> Finding | None:
    if failure := next((each for each in observation.failures if each.phase == Phase.AFTER), None):
        return explain(failure)
    return wrong_output(observation, [Phase.AFTER])


def _behaviour(observation: Observation) -> str:
    ticks = observation.during(Phase.FAULT)
    failures = [each for each in observation.failures if each.phase == Phase.FAULT]
    hangs = sum(each.kind == "hang" for each in failures)
    counts = {
        "wrong answer": sum(tick.wrong for tick in ticks),
        "hang": hangs,
        "abort": sum(tick.deaths for tick in ticks) - hangs,
        "clean error": sum(tick.errors for tick in ticks),
    }
    told = [plural(count, name) for name, count in counts.items() if count]
    if place := _fell_to(observation):
        told.insert(0, f"fell back to {place}")
    seen = ", ".join(told)
    loads = plural(sum(tick.loads for tick in ticks), "load")
    inferences = plural(sum(tick.inferences for tick in ticks), "inference")
    example = next((f' ("{each.message}")' for each in failures if each.kind == "error"), "")
    return f"{seen or 'unaffected'}{example} in {loads} and {inferences}"
