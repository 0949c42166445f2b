"""Whether a case ran where it was meant to, and whose fault it is if it failed there."""

from collections import defaultdict
from collections.abc import Sequence

from harness.analysis.diagnosis import diagnose
from harness.core.build import Place
from harness.core.case import Case
from harness.core.finding import Finding
from harness.core.observation import Observation
from harness.core.result import Judged, Outcome, Result, Stage, Status
from harness.core.scenario import ONCE

FALLBACK = "place-fallback"

_DRIVER = ("gpu-compile", "gpu-unavailable")


def lowest(names: Sequence[str]) -> Place | None:
    """One predictor that fell back is enough to say so."""
    return next((place for place in Place if place in map(str.lower, names)), None)


def held_to_place(judgement: Judged, asked: Place, observation: Observation) -> Judged:
    """A fall back is a failure of its own, however right the answers are."""
    ran = judgement.place_ran
    if ran is None or asked.includes(ran) or judgement.findings:
        return judgement
    findings = [Finding(kind=FALLBACK, message=f"asked for {asked}, but the model ran on {ran}")]
    if (why := diagnose(observation.log)).kind in _DRIVER:
        evidence = [line.removeprefix("harness warning: ") for line in why.evidence]
        findings.append(
            Finding(kind=why.kind, message=evidence[0], evidence=evidence[1:], advice=why.advice)
        )
    return judgement.but(outcome=Outcome.FELL_BACK, failed_stage=Stage.LOAD, findings=findings)


def control(case: Case) -> Case:
    """The plainest case that tells whether the model itself is sound."""
    return case.but(place=Place.CPU, scenario=ONCE, beside=(), cache=None, expect=None)


def blame(results: Sequence[Result], status: Status = Status.FAIL) -> list[str]:
    """Sentences on the failures away from the CPU, each set against the same model on the CPU."""
    uncached = [result for result in results if not result.case.cache]
    failed = [it for it in uncached if it.status == status and it.case.place != Place.CPU]
    if not failed:
        return []
    on_cpu = {control(it.case).id: it for it in uncached if it.case.place == Place.CPU}
    groups: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in failed:
        twin = on_cpu.get(control(result.case).id)
        if twin and twin.status not in (Status.SKIP, Status.ERROR):
            device = result.case.device + (" (emulated)" if result.emulated else "")
            groups[device, _culprit(result, twin)].append(result)
    alike = defaultdict(list)
    for (device, culprit), same in groups.items():
        alike[f"{culprit} ({_failures(same)})"].append(device)
    return [f"On {', '.join(devices)}: {words}." for words, devices in alike.items()]


def _culprit(result: Result, twin: Result) -> str:
    if twin.findings:
        return "the CPU fails too, so look at the model before the driver"
    kinds = {finding.kind for finding in result.findings}
    if "gpu-unavailable" in kinds:
        return "the model is fine, but there is no driver that can run it"
    if "gpu-compile" in kinds:
        return "the model is fine, the driver is not"
    return "the model is fine on the CPU, so look at the driver and the runtime's kernels for it"


def _failures(results: Sequence[Result]) -> str:
    models, places, kinds = (
        ", ".join(dict.fromkeys(names))
        for names in (
            [result.case.model.name for result in results],
            [result.case.place for result in results],
            [result.findings[-1].kind for result in results],
        )
    )
    return f"{models} on {places}: {kinds}"
