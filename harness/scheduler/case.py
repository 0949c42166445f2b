"""The one code path that runs a case: prepare it on the host, lease the device, try it there."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from threading import Event

from harness.agent.prepared import Prepared
from harness.analysis.verdict import INTERRUPTED, LabFault, NotStarted
from harness.core.case import Case
from harness.core.errors import LabError
from harness.core.result import Judgement, Provenance, Result
from harness.core.scrubbing import scrubbed_case
from harness.core.secrets import redact
from harness.scheduler.cancel import CancelledError
from harness.scheduler.fingerprint import fingerprint_of
from harness.scheduler.fleet.runner import Runner
from harness.scheduler.leases.lease import Requester
from harness.scheduler.observe.attempt import Attempt
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.prepare.steps import Stopped, prepare
from harness.scheduler.result import Lost, result_of
from harness.scheduler.runs.salvage import PendingCase, note
from harness.scheduler.watcher import Watcher
from harness.store.folders import RunFolder


@dataclass(frozen=True)
class Context:
    """What the cases of one run share."""

    folder: RunFolder
    preparer: Preparer
    cancel: Event
    watcher: Watcher
    requester: Requester


def run_case(case: Case, runner: Runner, context: Context, lost: Sequence[Lost] = ()) -> Result:
    """One attempt, after those `lost`. Whatever the runtime or the lab does, it has a result."""
    others = context.folder.begin_case(case.folder)
    known, prepared = prepare(
        case, runner.device, lambda: runner.facts(context.requester), context.preparer
    )
    ready = None if isinstance(prepared, Stopped) else prepared
    known = known.but(fingerprint=fingerprint_of(case, known, ready))
    done = prepared if isinstance(prepared, Stopped) else _perform(prepared, known, runner, context)
    ending = done.ending
    if isinstance(ending, LabFault) and ending.log:
        context.folder.write({f"{case.folder}/lab.log": _as_log(ending.log)})
    if isinstance(done, Stopped) and isinstance(ending, Judgement) and done.log:
        context.folder.write({f"{case.folder}/{ending.failed_stage}.log": _as_log(done.log)})
    logs = context.folder.end_case(case.folder, others)
    attempt = done if isinstance(done, Attempt) else None
    return result_of(case, known, ending, attempt, lost, logs, interrupted=context.cancel.is_set())


def set_aside(result: Result, folder: RunFolder) -> Lost:
    """Keep the logs of an attempt that the lab lost from the next one."""
    old = result.case.folder
    return Lost(
        warning=f"attempt {result.attempts} was lost to {result.findings[0].kind}: {result.reason}",
        logs=folder.rename(old, f"lost/{PurePosixPath(old).name}-{result.attempts}"),
    )


def not_run(case: Case, runner: Runner, reason: str) -> Result:
    return result_of(case, Provenance(emulated=runner.device.emulated), NotStarted(reason=reason))


def _as_log(text: str) -> bytes:
    return redact(text).encode(errors="replace")


def _perform(
    prepared: Prepared, known: Provenance, runner: Runner, context: Context
) -> Attempt | Stopped:
    case, now = scrubbed_case(prepared.case), datetime.now(UTC)
    if run := context.folder.run:
        note(PendingCase(run=run, case=case, known=known, place=prepared.place, started=now))
    try:
        return runner.perform(
            prepared.but(case=case),  # it may go to another host
            context.requester,
            context.folder.path / case.folder,
            lambda inferences: context.watcher.counted(case, inferences),
        )
    except CancelledError:
        return Stopped(NotStarted(reason=INTERRUPTED))
    except LabError as error:
        return Stopped(LabFault.of(error))
