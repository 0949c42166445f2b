"""Whose fault it is that a case failed away from the CPU: the model's, or the driver's."""

from collections import defaultdict
from collections.abc import Sequence

from harness.core.build import Place
from harness.core.case import Case
from harness.core.result import Result, Status
from harness.core.scenario import ONCE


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
