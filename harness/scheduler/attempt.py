"""A case's time on its device: the same code, whether the order came from here or from afar."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from harness.agent.job import Job
from harness.core.build import Place
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.device import DeviceFacts, Health
from harness.core.errors import LabError
from harness.core.result import Outcome
from harness.devices.connection import Connection
from harness.devices.gpus import probe_gpus
from harness.devices.health import DISK_FULL
from harness.scheduler.postmortem import explained, keep_system_logs
from harness.scheduler.status import FAILURES, flakiness
from harness.scheduler.trial import Bench, Trial, try_job


class Order(Frozen):
    """A prepared case: all that the machine with the device needs."""

    case: Case
    job: Job
    gives_outputs: bool
    blind_to: tuple[str, ...]


class Fault(Frozen):
    """A LabError, as data."""

    kind: str
    message: str
    log: str = ""

    @classmethod
    def of(cls, error: LabError) -> "Fault":
        return cls(kind=error.kind, message=str(error), log=error.log)

    def error(self) -> LabError:
        return LabError(self.message, kind=self.kind, log=self.log)


class Attempt(Frozen):
    """What came of an order that got as far as its device."""

    facts: DeviceFacts
    started: datetime
    ended: datetime
    pushed_bytes: int
    tries: int
    trial: Trial | None = None
    fault: Fault | None = None  # where there is no trial


def attempt(
    order: Order,
    connection: Connection,
    health: Health,
    folder: Path,
    cancel: threading.Event,
    on_progress: Callable[[int], None],
) -> Attempt:
    """Try the order on a leased device, and again if the case asks whether a failure is flaky."""
    bench = Bench(connection, folder, cancel, on_progress)
    started, pushed = datetime.now(UTC), connection.pushed_bytes
    trial, fault, tries = None, None, 1
    try:
        if order.case.place != Place.CPU and connection.facts.gpus is None:
            connection.facts = connection.facts.but(gpus=probe_gpus(connection))
        trial = _once(order, bench, health)
        while trial.outcome in FAILURES and tries <= order.case.reruns and not cancel.is_set():
            tries += 1
            again = _once(order, replace(bench, folder=folder / f"rerun-{tries - 1}"), health)
            if flaky := flakiness(trial, again):
                trial = trial.but(findings=(*trial.findings, flaky))
                break
    except LabError as error:
        fault = None if trial else Fault.of(error)  # a failure that was seen stands
    return Attempt(
        # Or a cell's facts would depend on which cells ran before it.
        facts=connection.facts.but(gpus=None)
        if order.case.place == Place.CPU
        else connection.facts,
        started=started,
        ended=datetime.now(UTC),
        pushed_bytes=connection.pushed_bytes - pushed,
        tries=tries,
        trial=trial,
        fault=fault,
    )


def _once(order: Order, bench: Bench, health: Health) -> Trial:
    try:
        trial = try_job(order.case, order.job, bench, outputs=order.gives_outputs)
    except LabError:
        keep_system_logs(bench.connection, health, bench.folder)
        raise
    if trial.outcome in FAILURES:
        trial = explained(trial, keep_system_logs(bench.connection, health, bench.folder))
    return _checked(order, trial)


def _checked(order: Order, trial: Trial) -> Trial:
    """The trial, held to what the build can show."""
    trial = trial.but(inconclusive=dict.fromkeys((*trial.inconclusive, *order.blind_to)).keys())
    if trial.outcome == Outcome.NOT_APPLICABLE:
        return trial
    kinds = {finding.kind for finding in trial.findings}
    if kinds == {DISK_FULL} and not order.case.scenario.faults:  # so the disk is really full
        raise LabError(f"{order.case.device}: {trial.findings[0].message}", kind=DISK_FULL)
    if trial.outcome == Outcome.WORKS and trial.warnings:
        return trial.but(outcome=Outcome.WARNING)
    return trial
