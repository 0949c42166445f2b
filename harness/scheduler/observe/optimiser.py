"""Whether a model that fails from the start is broken by the runtime's optimiser."""

from harness.agent.prepared import Prepared
from harness.core.accuracy import ACCURACY
from harness.core.finding import Finding
from harness.core.result import Judgement, Stage
from harness.scheduler.observe.goldens import checked_run
from harness.scheduler.observe.trial import Leased

OPTIMISER = "optimiser-defect"
REFUSED = "valid-input-refused"
_MISMATCH = "input-mismatch"
_VAGUE = (_MISMATCH, "unknown")


def blame_optimiser(judgement: Judgement, prepared: Prepared, leased: Leased) -> Judgement:
    """The same failure, under its right name. The second tries never turn it into a pass."""
    if _is_cured(judgement, prepared, leased):
        options = ", ".join(f"{name}: {value}" for name, value in prepared.unoptimised.items())
        return judgement.but(findings=[_cured(each, options) for each in judgement.findings])
    taken_by = prepared.model.workload.taken_by
    if not taken_by:
        return judgement
    advice = (
        f"The input is not at fault: {taken_by} took it. Look at the runtime, or at the shapes "
        "that its file was made for."
    )
    return judgement.but(
        findings=[
            each.but(kind=REFUSED, advice=advice) if each.kind == _MISMATCH else each
            for each in judgement.findings
        ]
    )


def _is_cured(judgement: Judgement, prepared: Prepared, leased: Leased) -> bool:
    """One run of each sample must pass without the optimiser, and fail with it."""
    scenario = prepared.case.scenario
    already_off = prepared.unoptimised.items() <= scenario.options.items()
    if already_off or judgement.failed_stage == Stage.STRESS or judgement.fell_back:
        return False
    if scenario.faults or scenario == ACCURACY or leased.cancel.is_set():
        return False

    def fails(folder: str, options: dict[str, str]) -> bool:
        brief = scenario.but(duration=0, ramp=0, rate=None, latency_bound=None, options=options)
        again = prepared.but(case=prepared.case.but(scenario=brief))
        return bool(checked_run(again, leased.under(folder)).findings)

    if fails("unoptimised", scenario.options | prepared.unoptimised) or leased.cancel.is_set():
        return False
    return fails("optimised", scenario.options)


def _cured(finding: Finding, options: str) -> Finding:
    return finding.but(
        kind=OPTIMISER if finding.kind in _VAGUE else finding.kind,
        message=f"{finding.message.rstrip('.')}. With the runtime's optimiser off, it passes",
        advice=(
            "The model and its input are sound, and the runtime's graph optimiser breaks them. "
            f"Try another release, or ship with the optimiser off (the load option {options})."
        ),
    )
