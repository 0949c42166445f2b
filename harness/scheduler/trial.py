"""A prepared job on a leased device: run it, and judge what the agent saw."""

import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.agent.execute import execute
from harness.agent.job import Job
from harness.analysis.caches import held_to_cache
from harness.analysis.judge import judge
from harness.analysis.places import held_to_place
from harness.analysis.remarks import remarks
from harness.analysis.tasks import accuracy, readings
from harness.core.case import Case
from harness.core.finding import Finding
from harness.core.model import Accuracy, Reading, Workload
from harness.core.observation import Observation
from harness.core.result import Judgement, Outcome, Stage
from harness.core.scenario import ONCE
from harness.devices.connection import Connection

Outputs = tuple[tuple[Path, ...], ...]

QUIET_RUN = "a quiet single-threaded run"


class Trial(Judgement):
    golden_source: str | None = None
    accuracy: Accuracy | None = None
    readings: tuple[Reading, ...] = ()


@dataclass(frozen=True)
class Bench:
    """A leased device, and where its case's logs and progress go."""

    connection: Connection
    folder: Path
    cancel: threading.Event
    on_progress: Callable[[int], None]


def try_job(case: Case, job: Job, bench: Bench, *, outputs: bool) -> Trial:
    """Run the job, with every output checked if the worker gives `outputs` at all."""
    if not outputs:
        warning = "outputs not checked: the build gives none"
        unchecked = job.but(workload=_with_goldens(job.workload, None, None, warning))
        trial = _judged(case, unchecked, bench)
    elif job.workload.golden_source and case.is_exact:
        trial = _judged(case, job, bench)
    else:
        trial = _against_quiet_run(case, job, bench)
    if not case.keep_outputs and trial.outcome != Outcome.WRONG:
        for folder in list(bench.folder.glob("**/outputs")):  # megabytes a case
            shutil.rmtree(folder)
    return trial


def _against_quiet_run(case: Case, job: Job, bench: Bench) -> Trial:
    """A quantised or half-float model never matches the float32 golden; a bare artifact has none.

    So each runs once, quietly. The task's own measure judges those answers where it can, and they
    are the golden under load.
    """
    workload = job.workload
    quiet_job = job.but(workload=_with_goldens(workload, None, None), scenario=ONCE, threads=1)
    quiet, seen = _observe(case, quiet_job, bench, bench.folder / "quiet", workload)
    outputs = seen.outputs
    if quiet.findings or quiet.outcome == Outcome.NOT_APPLICABLE or bench.cancel.is_set():
        return quiet

    answers = _arrays(outputs)
    measured = accuracy(case.model, workload, answers) if workload.golden_source else None
    if fault := _fault_in(answers, measured):
        count = quiet.metrics.inferences
        return quiet.but(
            outcome=Outcome.WRONG,
            failed_stage=Stage.COMPARE,
            findings=(Finding(kind="wrong-output", message=fault),),
            metrics=quiet.metrics.but(checked=count, wrong=count),
            golden_source=workload.golden_source or QUIET_RUN,
            accuracy=measured,
        )

    source = f"{QUIET_RUN}, judged against {workload.golden_source}" if measured else QUIET_RUN
    blank = not any(array.any() for sample in answers for array in sample)
    warnings = ["every output is zero, so these inputs prove little"] if blank else []
    settled = _with_goldens(workload, outputs, source, *warnings)
    return _judged(case, job.but(workload=settled), bench, workload).but(accuracy=measured)


def _judged(case: Case, job: Job, bench: Bench, expected: Workload | None = None) -> Trial:
    """The run that counts: it is held to the case's place and cache too."""
    trial, seen = _observe(case, job, bench, bench.folder, expected)
    if trial.outcome == Outcome.NOT_APPLICABLE:
        return trial
    trial = held_to_place(trial, case.place, seen)
    if case.cache:
        trial = held_to_cache(trial, case.cache, seen)
    # What a worker says under a fault is what the fault was for.
    told = [finding.message for finding in trial.findings]
    said = () if job.scenario.faults else remarks(seen, "warning")
    warnings = [
        line for line in said if not any(line.startswith(it[:200]) or line in it for it in told)
    ]
    notes = (*trial.notes, *remarks(seen, "note"))
    return trial.but(warnings=(*trial.warnings, *warnings), notes=notes)


def _observe(
    case: Case, job: Job, bench: Bench, folder: Path, expected: Workload | None = None
) -> tuple[Trial, Observation]:
    """Run and judge a job. Its readings are set beside the `expected` workload's."""
    folder.mkdir(parents=True, exist_ok=True)
    observation = execute(
        bench.connection, job, folder, cancel=bench.cancel, on_progress=bench.on_progress
    )
    judgement = judge(observation, job.scenario, job.capabilities)
    outputs = observation.outputs
    trial = Trial(
        **dict(judgement) | {"warnings": (*job.workload.warnings, *judgement.warnings)},
        golden_source=job.workload.golden_source,
        readings=readings(case.model, expected or job.workload, _arrays(outputs))
        if outputs
        else (),
    )
    return trial, observation


def _fault_in(answers: list[list[np.ndarray]], measured: Accuracy | None) -> str | None:
    if not any(answers):
        return "the runtime gave no outputs"
    if any(np.isnan(array).any() for sample in answers for array in sample):
        return "with no load on the device, the outputs hold NaN"
    return measured.reason if measured and not measured.passed else None


def _with_goldens(
    workload: Workload, goldens: Outputs | None, source: str | None, *warnings: str
) -> Workload:
    pairs = zip(workload.samples, goldens or [()] * len(workload.samples), strict=True)
    return workload.but(
        samples=[sample.but(goldens=files) for sample, files in pairs],
        golden_source=source,
        warnings=(*workload.warnings, *warnings),
    )


def _arrays(outputs: Outputs) -> list[list[np.ndarray]]:
    return [[np.load(path) for path in sample] for sample in outputs]
