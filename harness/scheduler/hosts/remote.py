"""The submitter's side: a device that another host serves."""

import asyncio
import logging
import shutil
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from temporalio import common
from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from harness.agent.prepared import Prepared
from harness.config.shared import Shared
from harness.core.device import Device, DeviceFacts
from harness.core.errors import LabError
from harness.core.fingerprint import DeviceState
from harness.devices.connect import connect
from harness.devices.connection import Connection
from harness.devices.link import UNREACHABLE
from harness.scheduler.cancel import CancelledError, unless_cancelled
from harness.scheduler.hosts import requests, workflow
from harness.scheduler.hosts.directory import HostDirectory, Served, is_orphan
from harness.scheduler.hosts.files import SharedFiles
from harness.scheduler.leases.lease import Requester
from harness.scheduler.observe.attempt import Attempt
from harness.store.folders import announce

log = logging.getLogger(__name__)

T = TypeVar("T")

_CALL = timedelta(seconds=10)
_LOOK_SECONDS = 2.0
_REQUEST_SECONDS = 90
_FINAL = (
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.NOT_FOUND,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.UNAUTHENTICATED,
)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class WorkflowClient:
    """Takes a run's cases to the hosts, and waits out a Temporal server that is away."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.files = SharedFiles(shared.files)
        self.directory = HostDirectory(shared)
        self._loop = _loop()
        self._client: Client | None = None
        self._answered = False

    def carry(
        self, name: str, device: str, prepared: str, requester: Requester, stop: Callable[[], None]
    ) -> str:
        """The digest of the case's Reply. `stop` is called often, and raises to give up."""
        work = asyncio.run_coroutine_threadsafe(
            self._carry(name, device, prepared, requester), self._loop
        )
        try:
            while True:
                with suppress(TimeoutError):
                    return work.result(timeout=0.25)
                stop()
        except (CancelledError, LabError):
            if work.cancel():
                recall = asyncio.run_coroutine_threadsafe(self._recall(name), self._loop)
                with suppress(TimeoutError, RPCError):
                    recall.result(timeout=_CALL.total_seconds())
            raise

    def ask(
        self, request: requests.HostRequest, cancel: threading.Event | None = None
    ) -> requests.HostAnswer:
        """The answer of the device's host. A request that nobody takes lapses; it is not kept."""
        served = self.directory.call().get(request.device)
        if not served or is_orphan(served):
            trouble = served and served.status.trouble
            raise LabError(trouble or f"{request.device}: no host serves it.", kind=UNREACHABLE)
        asking = self._ask(str(served.device.served_by), request)
        work = asyncio.run_coroutine_threadsafe(asking, self._loop)
        answer = unless_cancelled(work, cancel or threading.Event())
        if answer.fault:
            raise answer.fault.error()
        return answer

    async def _ask(self, host: str, request: requests.HostRequest) -> requests.HostAnswer:
        # A slow board may take minutes to hash a runtime's libraries.
        seconds = _REQUEST_SECONDS + (self.shared.patience if request.paths else 0)
        try:
            client = self._client = self._client or await workflow.connect(self.shared)
            answer = await client.execute_workflow(
                requests.WORKFLOW,
                args=(request.model_dump_json(), seconds),
                id=f"request/{uuid.uuid4().hex}",
                task_queue=requests.task_queue(host),
                execution_timeout=timedelta(seconds=seconds),
                rpc_timeout=_CALL,
            )
        except (WorkflowFailureError, RPCError, RuntimeError) as error:
            raise LabError(
                f"{request.device}: its host, {host}, did not answer ({error}). Check its log, "
                f"and Temporal at {self.shared.temporal}.",
                kind=UNREACHABLE,
            ) from None
        return requests.HostAnswer.model_validate_json(answer)

    async def _recall(self, name: str) -> None:
        # Its host hears of it with the next heartbeat, and cleans the device.
        if self._client:
            await self._client.get_workflow_handle(name).terminate(rpc_timeout=_CALL)

    async def _carry(self, name: str, device: str, prepared: str, requester: Requester) -> str:
        started, deadline = False, None
        while True:
            try:
                client = self._client = self._client or await workflow.connect(self.shared)
                if started:
                    await client.get_workflow_handle(name).describe(rpc_timeout=_CALL)
                else:
                    await self._start(client, name, device, prepared, requester)
                started, deadline, self._answered = True, None, True
                reply: str = await client.get_workflow_handle(name).result()
                return reply
            except WorkflowFailureError as error:
                return _reply_in(error, device)
            except (RPCError, RuntimeError) as error:  # the latter is a failure to connect
                # A server that has never answered is more likely mistyped than restarting.
                patience = self.shared.patience if self._answered else _LOOK_SECONDS
                deadline = deadline or time.monotonic() + patience
                if getattr(error, "status", None) in _FINAL or time.monotonic() > deadline:
                    raise LabError(
                        f"{device}: cannot use Temporal at {self.shared.temporal}: {error}. "
                        "Check the server, and shared.yaml.",
                        kind=UNREACHABLE,
                    ) from None
            await asyncio.sleep(0.5)

    async def _start(
        self, client: Client, name: str, device: str, prepared: str, requester: Requester
    ) -> None:
        # A resumed run finds its case still going on, or its verdict waiting.
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                workflow.WORKFLOW,
                args=(prepared, requester.model_dump_json(), self.shared.heartbeat),
                id=name,
                task_queue=workflow.task_queue(device),
                id_reuse_policy=common.WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY,
                priority=common.Priority(priority_key=1 + 2 * requester.priority.rank),
                rpc_timeout=_CALL,
            )


def _reply_in(failure: WorkflowFailureError, device: str) -> str:
    cause: BaseException = failure
    while cause.__cause__:
        cause = cause.__cause__
        if isinstance(cause, ApplicationError) and cause.type == workflow.NO_VERDICT:
            return str(cause.details[0])
    raise LabError(f"{device}: its host did not finish the case ({cause}). See its log.")


class RemoteRunner:
    def __init__(self, device: Device, client: WorkflowClient, cancel: threading.Event) -> None:
        self.device = device
        self.down: LabError | None = None
        self._client = client
        self._cancel = cancel
        self._facts: DeviceFacts | None = None
        self._sent: Counter[str] = Counter()
        self._heard = self._looked = time.monotonic()

    def facts(self, requester: Requester) -> DeviceFacts:
        if not (self.down or self._facts):
            served = self._served()
            self._facts = None if is_orphan(served) else served.status.facts
            if not self._facts:
                self.down = LabError(str(served.status.trouble), kind=UNREACHABLE)
        if self.down:
            raise self.down
        assert self._facts
        return self._facts

    def perform(
        self,
        prepared: Prepared,
        requester: Requester,
        folder: Path,
        on_progress: Callable[[int], None],
    ) -> Attempt:
        files = self._client.files
        digest = files.send(prepared)
        self._sent[digest] += 1  # a retry, or a repeated probe, is a new workflow
        # On an SQL database Temporal takes ids of 255 bytes, and stalls on a longer one.
        case = prepared.case.id.encode()[:180].decode(errors="ignore")
        name = f"{requester.run}/{case}/{digest[:16]}/{self._sent[digest]}"
        self._heard = time.monotonic()
        try:
            answer = self._client.carry(name, self.device.name, digest, requester, self._watch)
        except LabError as error:
            self.down = error if error.kind == UNREACHABLE else None
            raise
        with TemporaryDirectory(prefix="harness-") as scratch:
            reply = files.receive(answer, workflow.Reply, Path(scratch))
            for log_name, file in reply.logs.items():
                if (path := (folder / log_name).resolve()).is_relative_to(folder.resolve()):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(file, announce(path))
        if reply.down:
            self.down = reply.down.error()
            raise self.down
        assert reply.attempt
        return _with_own_pictures(reply.attempt, prepared)

    def revive(self) -> bool:
        if self.down and not self._served().status.trouble:
            self.down = None
        return not self.down

    def ask(self, question: Callable[[Connection], T], requester: Requester) -> T:
        return question(connect(self.device))  # which says why not

    def state(self, paths: Collection[str], requester: Requester) -> DeviceState:
        request = requests.HostRequest(device=self.device.name, paths=tuple(paths))
        state = self._client.ask(request, self._cancel).state
        assert state
        return state

    def disconnect(self) -> None:
        """The connection is its host's."""

    def _served(self) -> Served:
        directory, name = self._client.directory, self.device.name
        served = directory.call(self.device.served_by).get(name)
        if not served or is_orphan(served):
            served = directory.call().get(name)  # it may have been plugged into another
        if not served:
            raise LabError(f"{name}: no host serves it any more.", kind=UNREACHABLE)
        return served

    def _watch(self) -> None:
        if self._cancel.is_set():
            raise CancelledError
        now = time.monotonic()
        if now - max(self._looked, self._heard) > self._client.shared.heartbeat:
            served, self._looked = self._served(), now
            if not is_orphan(served):
                self._heard = now
            elif now - self._heard > self._client.shared.patience:
                raise LabError(str(served.status.trouble), kind=UNREACHABLE)
            else:
                log.warning("%s Waiting for it.", served.status.trouble)


def _with_own_pictures(attempt: Attempt, prepared: Prepared) -> Attempt:
    """The report reads the samples' pictures, and this machine has the originals."""
    if not attempt.judgement:
        return attempt
    pictures = {sample.name: sample.picture for sample in prepared.model.workload.samples}
    readings = [each.but(picture=pictures.get(each.sample)) for each in attempt.judgement.readings]
    return attempt.but(judgement=attempt.judgement.but(readings=readings))
