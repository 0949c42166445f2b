"""The one code path that runs a case: prepare it on the host, lease the device, try it there."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any

from harness.adapters.base import Adapter
from harness.agent.job import Job, Subject
from harness.analysis.diagnosis import diagnose
from harness.core.build import Precision
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.device import DeviceFacts
from harness.core.digest import tree_files
from harness.core.errors import LabError, NotApplicableError, StageError
from harness.core.finding import Finding
from harness.core.result import Judgement, Outcome, Result, Stage, Status
from harness.scheduler.cancel import CancelledError
from harness.scheduler.lease import Claim
from harness.scheduler.postmortem import UNNAMED, explained, keep_system_logs
from harness.scheduler.station import Station
from harness.scheduler.status import FAILURES, flakiness, status_of
from harness.scheduler.trial import Bench, Trial, try_job
from harness.scheduler.watcher import Watcher
from harness.scheduler.workbench import Workbench

INTERRUPTED = "the run was interrupted"


@dataclass(frozen=True)
class Context:
    """What the cases of one run share."""

    folder: Path
    workbench: Workbench
    cancel: Event
    watcher: Watcher
    claim: Claim = field(default_factory=Claim)


class Lost(Frozen):
    """An attempt at a case that a lab fault cut short. It stays in the case's result."""

    warning: str
    logs: tuple[str, ...] = ()


@dataclass
class _Progress:
    """How far a case has come, and the fields of its result that are known so far."""

    stage: Stage = Stage.EXPORT
    attempts: int = 1
    known: dict[str, Any] = field(default_factory=dict)


def run_case(case: Case, station: Station, context: Context, lost: Sequence[Lost] = ()) -> Result:
    """One attempt, after those `lost`. Whatever the runtime or the lab does, it has a result."""
    folder = context.folder / case.folder
    shutil.rmtree(folder, ignore_errors=True)
    progress = _Progress(known={"emulated": station.device.emulated})
    status, reason = None, case.expect.reason if case.expect else ""
    try:
        job = _prepare(case, station, context, progress)
        judgement: Judgement = _run(case, job, station, context, progress)
    except NotApplicableError as error:
        judgement, reason = Judgement(outcome=Outcome.NOT_APPLICABLE), str(error)
    except CancelledError:
        judgement, reason = Judgement(outcome=Outcome.NOT_RUN), INTERRUPTED
    except StageError as error:
        _keep_log(folder / f"{progress.stage}.log", error.log)
        judgement = _failure_on_host(error, progress.stage)
    except LabError as error:
        _keep_log(folder / "lab.log", error.log)
        fault = Finding(kind=error.kind, message=str(error))
        judgement = Judgement(outcome=Outcome.NOT_RUN, findings=(fault,))
        status, reason = Status.ERROR, str(error)
        progress.attempts = int("started" in progress.known)
    if context.cancel.is_set() and judgement.outcome not in FAILURES:
        # A case that was cut short has not shown what it set out to show.
        judgement = judgement.but(outcome=Outcome.NOT_RUN, findings=())
        status, reason = None, INTERRUPTED
    if lost:
        outcome = Outcome.WARNING if judgement.outcome == Outcome.WORKS else judgement.outcome
        warnings = (*(each.warning for each in lost), *judgement.warnings)
        judgement = judgement.but(outcome=outcome, warnings=warnings)
    now = datetime.now(UTC)
    logs = [path.relative_to(context.folder).as_posix() for path in tree_files(folder)]
    return Result(
        **{"started": now, "ended": now, **progress.known, **dict(judgement)},
        case=case,
        status=status or status_of(case, judgement),
        reason=reason,
        attempts=len(lost) + progress.attempts,
        logs=(*logs, *(log for each in lost for log in each.logs)),
    )


def set_aside(result: Result, folder: Path) -> Lost:
    """Keep the logs of an attempt that the lab lost, in the run's `folder`, from the next one."""
    old = folder / result.case.folder
    new = folder / "lost" / f"{old.name}-{result.attempts}"
    if old.exists():
        shutil.rmtree(new, ignore_errors=True)
        new.parent.mkdir(exist_ok=True)
        old.rename(new)
    return Lost(
        warning=f"attempt {result.attempts} was lost to {result.findings[0].kind}: {result.reason}",
        logs=tuple(path.relative_to(folder).as_posix() for path in tree_files(new)),
    )


def not_run(case: Case, station: Station, reason: str) -> Result:
    now = datetime.now(UTC)
    return Result(
        case=case,
        status=Status.SKIP,
        outcome=Outcome.NOT_RUN,
        reason=reason,
        started=now,
        ended=now,
        attempts=0,
        emulated=station.device.emulated,
    )


def _prepare(case: Case, station: Station, context: Context, progress: _Progress) -> Job:
    """All that needs no lease, so that no device is held while the host compiles."""
    known, workbench = progress.known, context.workbench
    adapter = workbench.adapter(case.build)
    build = known["build"] = adapter.build
    known["converter"] = workbench.converter(case).build
    facts = known["facts"] = station.facts(context.claim)
    known["emulated"] |= facts.emulated
    if lacking := case.scenario.needs - build.capabilities:
        raise NotApplicableError(f"{build.spec} does not declare {', '.join(sorted(lacking))}")
    if case.place not in adapter.places:
        raise NotApplicableError(f"{build.spec} has no {case.place} place")

    known["source"] = workbench.source(case)
    workload = workbench.workload(case)
    progress.stage = Stage.CONVERT
    artifact = known["artifact"] = workbench.artifact(case, facts)
    beside = tuple(_subject(each, facts, workbench) for each in case.neighbours)
    progress.stage = Stage.PUSH
    return Job(
        worker=workbench.worker(case, station.device, facts),
        artifact=artifact.path,
        companions=artifact.companions,
        beside=beside,
        workload=workload.but(warnings=(*artifact.warnings, *workload.warnings)),
        scenario=case.scenario,
        capabilities=build.capabilities,
        threads=case.threads,
        place=case.place,
        seed=case.seed,
        keep_outputs=True,
    )


def _subject(case: Case, facts: DeviceFacts, workbench: Workbench) -> Subject:
    """A model that runs beside the case's own. It stays float32, so that its golden holds."""
    artifact = workbench.artifact(case.but(precision=Precision.FP32), facts)
    workload = workbench.workload(case)
    return Subject(artifact=artifact.path, companions=artifact.companions, workload=workload)


def _run(case: Case, job: Job, station: Station, context: Context, progress: _Progress) -> Trial:
    known, adapter = progress.known, context.workbench.adapter(case.build)
    with station.leased(context.claim, case.id) as connection:
        known["facts"] = connection.facts
        pushed = connection.pushed_bytes
        known["started"] = datetime.now(UTC)

        def attempt(subfolder: str) -> Trial:
            folder = context.folder / case.folder / subfolder
            bench = Bench(
                connection, folder, context.cancel, lambda n: context.watcher.counted(case, n)
            )
            try:
                trial = try_job(case, job, bench, outputs=adapter.gives_outputs)
            except LabError:
                keep_system_logs(connection, station.health, folder)
                raise
            if trial.outcome in FAILURES:
                trial = explained(trial, keep_system_logs(connection, station.health, folder))
            return _checked(case, adapter, trial)

        try:
            trial = attempt("")
            for rerun in range(1, case.reruns + 1):
                if trial.outcome not in FAILURES or context.cancel.is_set():
                    break
                progress.attempts = rerun + 1
                try:
                    again = attempt(f"rerun-{rerun}")
                except LabError:
                    break  # the failure that was seen stands
                if flaky := flakiness(trial, again):
                    return trial.but(findings=(*trial.findings, flaky))
            return trial
        finally:
            known["ended"] = datetime.now(UTC)
            known["pushed_bytes"] = connection.pushed_bytes - pushed


def _checked(case: Case, adapter: Adapter, trial: Trial) -> Trial:
    """The trial, held to the place that the case asked for and to what the build can show."""
    trial = trial.but(inconclusive=dict.fromkeys((*trial.inconclusive, *adapter.blind_to)).keys())
    if trial.outcome == Outcome.NOT_APPLICABLE:
        raise NotApplicableError("; ".join(trial.notes))
    if trial.place_ran not in (None, case.place) and trial.outcome not in FAILURES:
        message = f"asked for {case.place}, but the model ran on {trial.place_ran}"
        fallback = Finding(kind="place-fallback", message=message)
        return trial.but(outcome=Outcome.DEGRADED, failed_stage=Stage.LOAD, findings=(fallback,))
    if trial.outcome == Outcome.WORKS and trial.warnings:
        return trial.but(outcome=Outcome.WARNING)
    return trial


def _failure_on_host(error: StageError, stage: Stage) -> Judgement:
    diagnosis = diagnose(error.log)
    named = diagnosis.kind not in UNNAMED
    unnamed = "converter-crash" if stage == Stage.CONVERT and error.crashed else "unknown"
    finding = Finding(
        kind=diagnosis.kind if named else unnamed,
        message=str(error),
        evidence=diagnosis.evidence or tuple(error.log.splitlines()[-10:]),
        advice=diagnosis.advice if named else "",
    )
    outcome = Outcome.CRASHED if error.crashed else Outcome.REFUSED
    return Judgement(outcome=outcome, failed_stage=stage, findings=(finding,))


def _keep_log(path: Path, text: str) -> None:
    if text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
