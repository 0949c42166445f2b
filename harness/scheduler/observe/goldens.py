"""Which goldens a case's outputs are held to: the workload's, a quiet run's, or none."""

from pathlib import Path

import numpy as np

from harness.agent.prepared import Prepared
from harness.analysis.tasks import accuracy
from harness.core.finding import Finding
from harness.core.result import Judgement, Stage, Symptom
from harness.core.scenario import ONCE
from harness.core.workload import Accuracy, GoldenKind, Workload
from harness.scheduler.observe.trial import Leased, answers, trial

QUIET_RUN = "a quiet single-threaded run"
QUIET_FOLDER = "quiet"


def checked_run(prepared: Prepared, leased: Leased) -> Judgement:
    """Run the case, with every output checked if the worker gives outputs at all."""
    workload = prepared.model.workload
    if not prepared.gives_outputs:
        unchecked = _with_goldens(workload, None, None, "outputs not checked: the build gives none")
        judgement = trial(prepared.with_workload(unchecked), leased).judgement
        return judgement.but(golden_kind=GoldenKind.NONE)
    if workload.golden_source and prepared.is_exact:
        return trial(prepared, leased).judgement.but(golden_kind=GoldenKind.INDEPENDENT)
    kind = GoldenKind.INDEPENDENT if workload.golden_source else GoldenKind.SELF
    return _against_quiet_run(prepared, leased).but(golden_kind=kind)


def _against_quiet_run(prepared: Prepared, leased: Leased) -> Judgement:
    """A quantised or half-float model never matches the float32 golden; a bare artifact has none.

    So each runs once, quietly. The task's own measure judges those answers where it can, and they
    are the golden under load.
    """
    case, workload = prepared.case, prepared.model.workload
    alone = prepared.but(case=case.but(scenario=ONCE, threads=1))
    seen, quiet = trial(
        alone.with_workload(_with_goldens(workload, None, None)),
        leased.under(QUIET_FOLDER),
        workload,
    )
    # A fall back still gives answers, and they are judged before it is.
    stopped = quiet.findings and quiet.symptoms != (Symptom.FALL_BACK,)
    if stopped or quiet.lacks or leased.cancel.is_set():
        return quiet
    arrays = answers(seen)
    measured = accuracy(case.model, workload, arrays) if workload.golden_source else None
    if fault := _fault_in(arrays, measured):
        count = quiet.metrics.inferences
        return quiet.but(
            findings=(Finding(kind="wrong-output", message=fault),),
            symptoms=(Symptom.WRONG_ANSWER,),
            failed_stage=Stage.COMPARE,
            metrics=quiet.metrics.but(checked=count, wrong=count),
            golden_source=workload.golden_source or QUIET_RUN,
            accuracy=measured,
        )
    source = f"{QUIET_RUN}, judged against {workload.golden_source}" if measured else QUIET_RUN
    blank = not any(array.any() for sample in arrays for array in sample)
    warnings = ["every output is zero, so these inputs prove little"] if blank else []
    settled = _with_goldens(workload, seen.outputs, source, *warnings)
    return trial(prepared.with_workload(settled), leased, workload).judgement.but(accuracy=measured)


def _fault_in(arrays: list[list[np.ndarray]], measured: Accuracy | None) -> str | None:
    if not any(arrays):
        return "the runtime gave no outputs"
    if any(np.isnan(array).any() for sample in arrays for array in sample):
        return "with no load on the device, the outputs hold NaN"
    return measured.reason if measured and not measured.passed else None


def _with_goldens(
    workload: Workload,
    goldens: tuple[tuple[Path, ...], ...] | None,
    source: str | None,
    *warnings: str,
) -> Workload:
    pairs = zip(workload.samples, goldens or [()] * len(workload.samples), strict=True)
    return workload.but(
        samples=[sample.but(goldens=files) for sample, files in pairs],
        golden_source=source,
        warnings=(*workload.warnings, *warnings),
    )
