"""The one code path that runs a case: prepare it on the host, lease the device, try it there."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any

from harness.agent.job import Job, Subject
from harness.analysis.diagnosis import diagnose
from harness.core.build import Place, Precision
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.device import DeviceFacts
from harness.core.digest import tree_files
from harness.core.errors import LabError, NotApplicableError, StageError
from harness.core.finding import Finding
from harness.core.result import Judgement, Outcome, Result, Stage, Status
from harness.core.scenario import DRIVER_FAULTS
from harness.scheduler.attempt import Order
from harness.scheduler.cancel import CancelledError
from harness.scheduler.lease import Claim
from harness.scheduler.post import Post
from harness.scheduler.postmortem import UNNAMED
from harness.scheduler.status import FAILURES, status_of
from harness.scheduler.trial import Trial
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


def run_case(case: Case, station: Post, context: Context, lost: Sequence[Lost] = ()) -> Result:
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


def not_run(case: Case, station: Post, reason: str) -> Result:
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


def _prepare(case: Case, station: Post, context: Context, progress: _Progress) -> Job:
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
    if case.place == Place.CPU and (faults := DRIVER_FAULTS.intersection(case.scenario.faults)):
        raise NotApplicableError(f"the fault {min(faults)} needs --place opencl")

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
        cache=workbench.cache(case, artifact, facts),
        seed=case.seed,
        keep_outputs=True,
    )


def _subject(case: Case, facts: DeviceFacts, workbench: Workbench) -> Subject:
    """A model that runs beside the case's own. It stays float32, so that its golden holds."""
    artifact = workbench.artifact(case.but(precision=Precision.FP32), facts)
    workload = workbench.workload(case)
    return Subject(artifact=artifact.path, companions=artifact.companions, workload=workload)


def _run(case: Case, job: Job, station: Post, context: Context, progress: _Progress) -> Trial:
    adapter = context.workbench.adapter(case.build)
    order = Order(
        case=case, job=job, gives_outputs=adapter.gives_outputs, blind_to=adapter.blind_to
    )
    attempt = station.perform(
        order,
        context.claim,
        context.folder / case.folder,
        lambda inferences: context.watcher.counted(case, inferences),
    )
    progress.attempts = attempt.tries
    for name in ("facts", "started", "ended", "pushed_bytes"):
        progress.known[name] = getattr(attempt, name)
    if attempt.fault:
        raise attempt.fault.error()
    assert attempt.trial
    if attempt.trial.outcome == Outcome.NOT_APPLICABLE:
        raise NotApplicableError("; ".join(attempt.trial.notes))
    return attempt.trial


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
