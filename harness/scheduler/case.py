"""The one code path that runs a case: prepare it on the host, lease the device, try it there."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

from harness.agent.prepared import Prepared
from harness.analysis.verdict import INTERRUPTED, Ending, LabFault, NotStarted, decide
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.digest import tree_files
from harness.core.errors import LabError
from harness.core.files import replace_file
from harness.core.result import Judgement, Provenance, Result
from harness.scheduler.cancel import CancelledError
from harness.scheduler.fingerprint import fingerprint_of
from harness.scheduler.fleet.runner import Runner
from harness.scheduler.leases.lease import Requester
from harness.scheduler.observe.attempt import Attempt
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.prepare.steps import Stopped, prepare
from harness.scheduler.watcher import Watcher


@dataclass(frozen=True)
class Context:
    """What the cases of one run share."""

    folder: Path
    preparer: Preparer
    cancel: Event
    watcher: Watcher
    requester: Requester


class Lost(Frozen):
    """An attempt at a case that a lab fault cut short. It stays in the case's result."""

    warning: str
    logs: tuple[str, ...] = ()


def run_case(case: Case, runner: Runner, context: Context, lost: Sequence[Lost] = ()) -> Result:
    """One attempt, after those `lost`. Whatever the runtime or the lab does, it has a result."""
    folder = context.folder / case.folder
    shutil.rmtree(folder, ignore_errors=True)
    known, prepared = prepare(
        case, runner.device, lambda: runner.facts(context.requester), context.preparer
    )
    ready = None if isinstance(prepared, Stopped) else prepared
    known = known.but(fingerprint=fingerprint_of(case, known, ready))
    done = prepared if isinstance(prepared, Stopped) else _perform(prepared, runner, context)
    ending = done.ending
    if isinstance(ending, LabFault) and ending.log:
        replace_file(folder / "lab.log", ending.log)
    if isinstance(done, Stopped) and isinstance(ending, Judgement) and done.log:
        replace_file(folder / f"{ending.failed_stage}.log", done.log)
    logs = [path.relative_to(context.folder).as_posix() for path in tree_files(folder)]
    attempt = done if isinstance(done, Attempt) else None
    return result_of(case, known, ending, attempt, lost, logs, interrupted=context.cancel.is_set())


def result_of(
    case: Case,
    known: Provenance,
    ending: Ending,
    attempt: Attempt | None = None,
    lost: Sequence[Lost] = (),
    logs: Sequence[str] = (),
    *,
    interrupted: bool = False,
) -> Result:
    """Puts together what each step found."""
    judgement = ending if isinstance(ending, Judgement) else Judgement()
    judgement = judgement.but(warnings=(*(each.warning for each in lost), *judgement.warnings))
    verdict = decide(
        judgement if isinstance(ending, Judgement) else ending, case.expect, interrupted=interrupted
    )
    if attempt and attempt.state and known.fingerprint:
        known = known.but(fingerprint=known.fingerprint.on(attempt.state))
    now, tries = datetime.now(UTC), int(not isinstance(ending, LabFault | NotStarted))
    return Result(
        **dict(judgement.but(findings=verdict.findings)),
        **dict(known.but(facts=attempt.facts) if attempt else known),
        case=case,
        outcome=verdict.outcome,
        status=verdict.status,
        reason=verdict.reason,
        started=attempt.started if attempt else now,
        ended=attempt.ended if attempt else now,
        attempts=len(lost) + (attempt.tries if attempt else tries),
        pushed_bytes=attempt.pushed_bytes if attempt else 0,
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


def not_run(case: Case, runner: Runner, reason: str) -> Result:
    return result_of(case, Provenance(emulated=runner.device.emulated), NotStarted(reason=reason))


def _perform(prepared: Prepared, runner: Runner, context: Context) -> Attempt | Stopped:
    case = prepared.case
    try:
        return runner.perform(
            prepared,
            context.requester,
            context.folder / case.folder,
            lambda inferences: context.watcher.counted(case, inferences),
        )
    except CancelledError:
        return Stopped(NotStarted(reason=INTERRUPTED))
    except LabError as error:
        return Stopped(LabFault.of(error))
