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

from harness.agent.prepared import Prepared
from harness.analysis.verdict import LabFault
from harness.config.shared import Shared
from harness.core.device import Device
from harness.core.digest import tree_files
from harness.core.errors import LabError, UsageError
from harness.scheduler.cancel import CancelledError, in_background
from harness.scheduler.fleet.local import LocalRunner
from harness.scheduler.fleet.survey import DeviceStatus, look_at
from harness.scheduler.hosts import requests, workflow
from harness.scheduler.hosts.directory import HostDirectory, Served, is_orphan, public, same_phone
from harness.scheduler.hosts.files import SharedFiles
from harness.scheduler.leases.lease import Requester
from harness.scheduler.observe.attempt import Attempt

log = logging.getLogger(__name__)

# Cases for one device that are taken at once. They then queue for its lease like any local run,
# so priorities and reservations hold across both.
_SEATS = 8
_BEAT_SECONDS = 0.5
_PROBE_SECONDS = 60


def serve(name: str, devices: Mapping[str, Device], shared: Shared) -> None:
    """Until Ctrl-C or SIGTERM. A case that is cut short then is run again when the host is back."""
    for taken, served in HostDirectory(shared).call().items():
        if taken in devices and served.device.served_by != name and not is_orphan(served):
            raise UsageError(f"{served.device.served_by} serves a {taken} already. Rename one.")
    asyncio.run(_serve(name, devices, shared))


async def _serve(name: str, devices: Mapping[str, Device], shared: Shared) -> None:
    try:
        client = await workflow.connect(shared)
    except RuntimeError as error:
        raise LabError(f"cannot reach Temporal at {shared.temporal}: {error}") from None
    stop, files = asyncio.Event(), SharedFiles(shared.files)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    servers = [_DeviceServer(device, files) for device in devices.values()]
    workers = [_worker(client, server, name) for server in servers]
    workers.append(_request_worker(client, devices, name))
    await asyncio.gather(*(asyncio.wrap_future(each.looking) for each in servers))
    _check_phones(name, servers, shared)
    running = [asyncio.create_task(worker.run()) for worker in workers]
    others = [asyncio.create_task(each) for each in (stop.wait(), _announce(name, servers, shared))]
    log.info("%s serves %s", name, ", ".join(devices))
    ended, _ = await asyncio.wait([*running, *others], return_when=asyncio.FIRST_COMPLETED)
    for task in ended:
        if failure := task.exception():
            raise LabError(f"{name} cannot go on: {failure}")
    await asyncio.gather(*(worker.shutdown() for worker in workers))


def _worker(client: Client, server: "_DeviceServer", host: str) -> Worker:
    return Worker(
        client,
        identity=host,
        task_queue=workflow.task_queue(server.device.name),
        workflows=[workflow.CaseWorkflow],
        activities=[server.perform],
        workflow_task_executor=ThreadPoolExecutor(1),
        max_concurrent_activities=_SEATS,
        max_cached_workflows=0,  # so that no workflow waits for a host that has died
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
        max_heartbeat_throttle_interval=timedelta(seconds=2),
        # A frozen host thaws in the middle of a workflow's step, which is no deadlock.
        debug_mode=True,
    )


def _request_worker(client: Client, devices: Mapping[str, Device], host: str) -> Worker:
    answerers = {name: requests.Answerer(device) for name, device in devices.items()}

    @activity.defn(name=requests.ACTIVITY)
    async def answer(text: str) -> str:
        request = requests.HostRequest.model_validate_json(text)
        work = in_background(lambda: answerers[request.device].answer(request))
        return (await asyncio.wrap_future(work)).model_dump_json()

    return Worker(
        client,
        identity=host,
        task_queue=requests.task_queue(host),
        workflows=[requests.RequestWorkflow],
        activities=[answer],
        workflow_task_executor=ThreadPoolExecutor(1),
        max_cached_workflows=0,
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
        debug_mode=True,
    )


def _check_phones(host: str, servers: list["_DeviceServer"], shared: Shared) -> None:
    """Each host has its own leases, so a phone that two could reach would run two cases at once."""
    for other in HostDirectory(shared).call().values():
        if other.device.served_by == host or is_orphan(other):
            continue
        for server in servers:
            if same_phone(server.looking.result(), other.status):
                raise UsageError(
                    f"{server.device.name} is the phone that {other.device.served_by} serves as "
                    f"{other.device.name}. Remove one of the two entries."
                )


async def _announce(name: str, servers: list["_DeviceServer"], shared: Shared) -> None:
    directory = HostDirectory(shared)
    while True:
        served = [Served(device=public(c.device, name), status=c.status()) for c in servers]
        try:
            await asyncio.to_thread(directory.announce, name, served)
        except LabError as error:
            log.warning("%s", error)
        await asyncio.sleep(shared.heartbeat / 4)


class _DeviceServer:
    """Where one device's cases are taken."""

    def __init__(self, device: Device, files: SharedFiles) -> None:
        self.device = device
        self._files = files
        self._idle: list[tuple[LocalRunner, threading.Event]] = []
        self._seen: DeviceStatus | None = None
        self._look_again()

    def _look_again(self) -> None:
        self.looking, self._looked = in_background(lambda: look_at(self.device)), time.monotonic()

    def status(self) -> DeviceStatus:
        """Who has the device is always fresh. It is probed seldom, and never during a case."""
        if self.looking.done():
            self._seen = self.looking.result()
        assert self._seen
        now = look_at(self.device, self._seen)
        due = now.trouble or time.monotonic() - self._looked > _PROBE_SECONDS
        if due and self.looking.done() and not now.holder:
            self._look_again()
        return now

    @activity.defn(name=workflow.ACTIVITY)
    async def perform(self, prepared: str, requester: str) -> str:
        cancel = threading.Event()
        runner, cancel = (
            self._idle.pop() if self._idle else (LocalRunner(self.device, cancel), cancel)
        )
        deaths = activity.info().attempt - 1
        work = asyncio.wrap_future(
            in_background(lambda: self._deliver(runner, prepared, requester, deaths))
        )
        try:
            while not (await asyncio.wait([work], timeout=_BEAT_SECONDS))[0]:
                activity.heartbeat()
        except asyncio.CancelledError:
            # The run was cancelled, this host is stopping, or Temporal has given it up for dead.
            cancel.set()
            with suppress(CancelledError, LabError):
                await work
            runner.disconnect()
            raise
        if error := work.exception():
            # Temporal would log it where nobody sees, and try again as if this host had died.
            log.error("%s: %s", self.device.name, "".join(format_exception(error)))
            runner.disconnect()
            raise ApplicationError(repr(error), non_retryable=True)
        if runner.down:
            runner.disconnect()
        else:
            self._idle.append((runner, cancel))
        reply, is_verdict = work.result()
        if not is_verdict:  # as a failure, so that a resumed run does not take it for one
            raise ApplicationError(
                "the lab failed", reply, type=workflow.NO_VERDICT, non_retryable=True
            )
        return reply

    def _deliver(
        self, runner: LocalRunner, digest: str, requester: str, deaths: int
    ) -> tuple[str, bool]:
        with TemporaryDirectory(prefix="harness-") as scratch:
            folder = Path(scratch)
            try:
                prepared = self._files.receive(digest, Prepared)
                attempt = runner.perform(
                    prepared, Requester.model_validate_json(requester), folder, lambda _: None
                )
            except (LabError, UsageError) as error:
                fault = LabFault(kind=getattr(error, "kind", "lab-fault"), message=str(error))
                return self._files.send(workflow.Reply(down=fault)), False
            logs = {file.relative_to(folder).as_posix(): file for file in tree_files(folder)}
            reply = workflow.Reply(attempt=_after(deaths, attempt), logs=logs)
            return self._files.send(reply), attempt.judgement is not None


def _after(deaths: int, attempt: Attempt) -> Attempt:
    if not (deaths and attempt.judgement):
        return attempt
    warning = f"{deaths} earlier attempt(s) were lost with the host that was running them"
    judgement = attempt.judgement.but(warnings=(warning, *attempt.judgement.warnings))
    return attempt.but(judgement=judgement, tries=attempt.tries + deaths)
