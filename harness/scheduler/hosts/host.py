"""The host's side: serve this machine's devices to whoever submits."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import format_exception

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from harness.config.shared import Shared
from harness.core.device import Device
from harness.core.digest import tree_files
from harness.core.errors import LabError, UsageError
from harness.scheduler.attempt import Attempt, Fault, Order
from harness.scheduler.cancel import CancelledError, in_background
from harness.scheduler.hosts import errand
from harness.scheduler.hosts.depot import Depot
from harness.scheduler.hosts.roll import Roll, Served, is_orphan, public
from harness.scheduler.lease import Claim
from harness.scheduler.station import Station
from harness.scheduler.survey import Sighting, look_at

log = logging.getLogger(__name__)

# Orders for one device that are taken at once. They then queue for its lease like any local run,
# so priorities and reservations hold across both.
_SEATS = 8
_BEAT_SECONDS = 0.5
_PROBE_SECONDS = 60


def serve(name: str, devices: Mapping[str, Device], shared: Shared) -> None:
    """Until Ctrl-C or SIGTERM. A case that is cut short then is run again when the host is back."""
    for taken, served in Roll(shared).call().items():
        if taken in devices and served.device.served_by != name and not is_orphan(served):
            raise UsageError(f"{served.device.served_by} serves a {taken} already. Rename one.")
    asyncio.run(_serve(name, devices, shared))


async def _serve(name: str, devices: Mapping[str, Device], shared: Shared) -> None:
    try:
        client = await errand.connect(shared)
    except RuntimeError as error:
        raise LabError(f"cannot reach Temporal at {shared.temporal}: {error}") from None
    stop, depot = asyncio.Event(), Depot(shared.files)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    counters = [_Counter(device, depot) for device in devices.values()]
    workers = [_worker(client, counter, name) for counter in counters]
    running = [asyncio.create_task(worker.run()) for worker in workers]
    others = [
        asyncio.create_task(each) for each in (stop.wait(), _announce(name, counters, shared))
    ]
    log.info("%s serves %s", name, ", ".join(devices))
    ended, _ = await asyncio.wait([*running, *others], return_when=asyncio.FIRST_COMPLETED)
    for task in ended:
        if failure := task.exception():
            raise LabError(f"{name} cannot go on: {failure}")
    await asyncio.gather(*(worker.shutdown() for worker in workers))


def _worker(client: Client, counter: "_Counter", host: str) -> Worker:
    return Worker(
        client,
        identity=host,
        task_queue=errand.task_queue(counter.device.name),
        workflows=[errand.Errand],
        activities=[counter.perform],
        workflow_task_executor=ThreadPoolExecutor(1),
        max_concurrent_activities=_SEATS,
        max_cached_workflows=0,  # so that no workflow waits for a host that has died
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
        max_heartbeat_throttle_interval=timedelta(seconds=2),
        # A frozen host thaws in the middle of a workflow's step, which is no deadlock.
        debug_mode=True,
    )


async def _announce(name: str, counters: list["_Counter"], shared: Shared) -> None:
    roll = Roll(shared)
    await asyncio.gather(*(asyncio.wrap_future(each.looking) for each in counters))
    while True:
        served = [Served(device=public(c.device, name), sighting=c.sighting()) for c in counters]
        try:
            await asyncio.to_thread(roll.announce, name, served)
        except LabError as error:
            log.warning("%s", error)
        await asyncio.sleep(shared.heartbeat / 4)


class _Counter:
    """Where one device's orders are taken."""

    def __init__(self, device: Device, depot: Depot) -> None:
        self.device = device
        self._depot = depot
        self._idle: list[tuple[Station, threading.Event]] = []
        self._seen: Sighting | None = None
        self._look_again()

    def _look_again(self) -> None:
        self.looking, self._looked = in_background(lambda: look_at(self.device)), time.monotonic()

    def sighting(self) -> Sighting:
        """Who has the device is always fresh. It is probed seldom, and never during a case."""
        if self.looking.done():
            self._seen = self.looking.result()
        assert self._seen
        now = look_at(self.device, self._seen)
        due = now.trouble or time.monotonic() - self._looked > _PROBE_SECONDS
        if due and self.looking.done() and not now.holder:
            self._look_again()
        return now

    @activity.defn(name=errand.ACTIVITY)
    async def perform(self, order: str, claim: str) -> str:
        cancel = threading.Event()
        station, cancel = self._idle.pop() if self._idle else (Station(self.device, cancel), cancel)
        deaths = activity.info().attempt - 1
        work = asyncio.wrap_future(
            in_background(lambda: self._deliver(station, order, claim, deaths))
        )
        try:
            while not (await asyncio.wait([work], timeout=_BEAT_SECONDS))[0]:
                activity.heartbeat()
        except asyncio.CancelledError:
            # The run was cancelled, this host is stopping, or Temporal has given it up for dead.
            cancel.set()
            with suppress(CancelledError, LabError):
                await work
            station.disconnect()
            raise
        if error := work.exception():
            # Temporal would log it where nobody sees, and try again as if this host had died.
            log.error("%s: %s", self.device.name, "".join(format_exception(error)))
            station.disconnect()
            raise ApplicationError(repr(error), non_retryable=True)
        if station.down:
            station.disconnect()
        else:
            self._idle.append((station, cancel))
        delivery, is_verdict = work.result()
        if not is_verdict:  # as a failure, so that a resumed run does not take it for one
            raise ApplicationError(
                "the lab failed", delivery, type=errand.NO_VERDICT, non_retryable=True
            )
        return delivery

    def _deliver(self, station: Station, digest: str, claim: str, deaths: int) -> tuple[str, bool]:
        with TemporaryDirectory(prefix="harness-") as scratch:
            folder = Path(scratch)
            try:
                order = self._depot.receive(digest, Order)
                attempt = station.perform(
                    order, Claim.model_validate_json(claim), folder, lambda _: None
                )
            except (LabError, UsageError) as error:
                fault = Fault(kind=getattr(error, "kind", "lab-fault"), message=str(error))
                return self._depot.send(errand.Delivery(down=fault)), False
            logs = {file.relative_to(folder).as_posix(): file for file in tree_files(folder)}
            delivery = errand.Delivery(attempt=_after(deaths, attempt), logs=logs)
            return self._depot.send(delivery), attempt.trial is not None


def _after(deaths: int, attempt: Attempt) -> Attempt:
    if not (deaths and attempt.trial):
        return attempt
    warning = f"{deaths} earlier attempt(s) were lost with the host that was running them"
    trial = attempt.trial.but(warnings=(warning, *attempt.trial.warnings))
    return attempt.but(trial=trial, tries=attempt.tries + deaths)
