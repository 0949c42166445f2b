"""A case's time on its device: the same code, whether it was prepared here or on another host."""

import shlex
from contextlib import suppress
from datetime import UTC, datetime

from harness.agent.prepared import Prepared
from harness.analysis.verdict import Ending, LabFault, NotApplicable, flakiness
from harness.core.build import Place
from harness.core.data import Frozen
from harness.core.device import DeviceFacts, Health
from harness.core.errors import LabError, NotApplicableError
from harness.core.fingerprint import DeviceState
from harness.core.result import Judgement, Symptom
from harness.devices.connection import Connection
from harness.devices.gpus import probe_gpus
from harness.devices.health import DISK_FULL
from harness.scheduler.fingerprint import state_after
from harness.scheduler.observe.goldens import checked_run
from harness.scheduler.observe.optimiser import blame_optimiser
from harness.scheduler.observe.postmortem import explained, keep_system_logs
from harness.scheduler.observe.trial import Leased

_PRECONDITION_SECONDS = 60


class Attempt(Frozen):
    """What came of a case that got as far as its device. One of the last three is set."""

    facts: DeviceFacts
    started: datetime
    ended: datetime
    pushed_bytes: int
    tries: int
    state: DeviceState | None = None  # None if the device was lost before it could be asked
    judgement: Judgement | None = None
    not_applicable: NotApplicable | None = None
    fault: LabFault | None = None

    @property
    def ending(self) -> Ending:
        ending = self.judgement or self.not_applicable or self.fault
        assert ending
        return ending


def attempt(prepared: Prepared, leased: Leased, health: Health, met: set[str]) -> Attempt:
    """Try the case, and again if it asks whether a failure is flaky.

    `met` has the workers' preconditions that this device is known to meet.
    """
    case, connection = prepared.case, leased.connection
    started, pushed = datetime.now(UTC), connection.pushed_bytes
    judgement, unmet, fault, tries = None, None, None, 1
    try:
        if case.place != Place.CPU and connection.facts.gpus is None:
            connection.facts = connection.facts.but(gpus=probe_gpus(connection))
        if not (unmet := _unmet_precondition(prepared, connection, met)):
            judgement = _once(prepared, leased, health)
        while judgement and judgement.findings and tries <= case.reruns:
            if leased.cancel.is_set():
                break
            again = _once(prepared, leased.under(f"rerun-{tries}"), health)
            tries += 1
            if not leased.cancel.is_set() and (flaky := flakiness(judgement, again)):
                judgement = judgement.but(findings=(*judgement.findings, flaky))
                break
        if judgement and judgement.findings:
            judgement = blame_optimiser(judgement, prepared, leased)
    except NotApplicableError as error:  # such as a worker that cannot be guarded
        unmet = None if judgement else NotApplicable(reason=str(error))
    except LabError as error:
        fault = None if judgement else LabFault.of(error)  # a failure that was seen stands
    if not (case.keep_outputs or (judgement and Symptom.WRONG_ANSWER in judgement.symptoms)):
        _drop_outputs(leased)
    ended, state = datetime.now(UTC), None
    if not fault:
        with suppress(LabError):
            state = state_after(connection, leased.observations)
    return Attempt(
        # Or a cell's facts would depend on which cells ran before it.
        facts=connection.facts.but(gpus=None) if case.place == Place.CPU else connection.facts,
        started=started,
        ended=ended,
        state=state,
        pushed_bytes=connection.pushed_bytes - pushed,
        tries=tries,
        judgement=judgement,
        not_applicable=unmet,
        fault=fault,
    )


def _unmet_precondition(
    prepared: Prepared, connection: Connection, met: set[str]
) -> NotApplicable | None:
    command = shlex.join([*connection.device.launcher, *prepared.worker.precondition])
    if not prepared.worker.precondition or command in met:
        return None
    done = connection.run(f"{command} 2>&1", timeout=_PRECONDITION_SECONDS)
    if not done.status:
        met.add(command)
        return None
    why = done.text.strip().rpartition("\n")[2]
    return NotApplicable(
        reason=f"{prepared.build.spec} cannot run on {connection.device.name}: {why}"
    )


def _once(prepared: Prepared, leased: Leased, health: Health) -> Judgement:
    try:
        judgement = checked_run(prepared, leased)
    except LabError:
        keep_system_logs(leased.connection, health, leased.folder)
        raise
    if judgement.findings:
        judgement = explained(judgement, keep_system_logs(leased.connection, health, leased.folder))
    kinds = {finding.kind for finding in judgement.findings}
    if kinds == {DISK_FULL} and not prepared.case.scenario.faults:  # so the disk is really full
        raise LabError(f"{prepared.case.device}: {judgement.findings[0].message}", kind=DISK_FULL)
    return judgement


def _drop_outputs(leased: Leased) -> None:
    """Right answers are megabytes a case."""
    files = [path for seen in leased.observations for sample in seen.outputs for path in sample]
    for path in files:
        path.unlink(missing_ok=True)
    for folder in {path.parent for path in files}:
        with suppress(OSError):
            folder.rmdir()
