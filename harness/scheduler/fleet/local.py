"""One device for the length of a run: its connection, its leases, and nursing it back to health."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from harness.agent.execute import end_leftovers
from harness.agent.prepared import Prepared
from harness.core.device import Device, DeviceFacts, Health
from harness.core.errors import LabError
from harness.core.fingerprint import DeviceState
from harness.devices.connection import Connection
from harness.devices.health import BATTERY, BOOTING, DISK_FULL, HOT, ailment
from harness.devices.link import DAMAGED, UNREACHABLE
from harness.devices.recovery import ABSENT, reach, restart
from harness.scheduler.cancel import CancelledError
from harness.scheduler.fingerprint import state_now
from harness.scheduler.leases.lease import DeviceQueue, FaultStreak, Requester
from harness.scheduler.observe.attempt import Attempt, attempt
from harness.scheduler.observe.trial import Leased

log = logging.getLogger(__name__)

T = TypeVar("T")

TRANSIENT = (*ABSENT, DAMAGED, "agent-lost")  # faults that a second try may not meet
QUARANTINED = "device-quarantined"

_STRIKES = 3  # faults in a row, before quarantine; as many again, and the run gives the device up
_BRIEFLY = 2.0  # seconds, for a device that was never there or has already been waited for
_CHECK_SECONDS = 2.0


class _AnotherDeviceError(Exception):
    """The device that now answers to the entry is not the one whose lease we hold."""


class LocalRunner:
    def __init__(self, device: Device, cancel: threading.Event) -> None:
        self.device = device
        self.down: LabError | None = None  # until `revive`, its cases get this and no time-out each
        self.health = Health()  # as the current lease began
        self._cancel = cancel
        self._connection: Connection | None = None
        self._facts: DeviceFacts | None = None
        self._queue = DeviceQueue.remembered(device)
        self._preconditions: set[str] = set()  # of workers, that it has met
        self._swept = False
        self._was_fit = False
        self._waited = False  # the connection has already waited its time for the device
        self._faults = 0
        self._next_look = 0.0

    def facts(self, requester: Requester) -> DeviceFacts:
        """What the device said last. Only a device that needs a restart is leased for it."""
        if self.down:
            raise self.down
        if self._facts is None:
            try:
                self._connected()
            except LabError as error:
                if not (error.kind in ABSENT and self.device.power_cycle):
                    self.down = error
                    raise
                self._waited = True
                with self.leased(requester, "recovery"):
                    pass
        assert self._facts
        return self._facts

    def _connected(self) -> Connection:
        """The device as it is: without its lease, and with no attempt at recovery."""
        if self.down:
            raise self.down
        return self._connection or self._reach(briefly=True)

    def ask(self, question: Callable[[Connection], T], requester: Requester) -> T:
        self.facts(requester)
        with self.leased(requester, "probe") as connection:
            return question(connection)

    def state(self, paths: Collection[str], requester: Requester) -> DeviceState:
        self.facts(requester)
        return state_now(self._connected(), paths)

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def revive(self) -> bool:
        """Look whether a device that was down is well again, unless we have only just looked."""
        if self.down and self._faults < 2 * _STRIKES and time.monotonic() > self._next_look:
            self.disconnect()
            try:
                connection = self._adopt(reach(self.device, 0, self._cancel))
                if not ailment(self.device, connection.health()):
                    log.info("%s: it is back", self.device.name)
                    self.down = None
            except LabError:
                self._next_look = time.monotonic() + _CHECK_SECONDS
        return not self.down

    def perform(
        self,
        prepared: Prepared,
        requester: Requester,
        folder: Path,
        on_progress: Callable[[int], None],
    ) -> Attempt:
        done = None
        try:
            with self.leased(requester, prepared.case.id) as connection:
                leased = Leased(connection, folder, self._cancel, on_progress)
                done = attempt(prepared, leased, self.health, self._preconditions)
                if done.fault:
                    raise done.fault.error()  # for the lease to count
        except LabError:
            if not done:
                raise
        assert done
        return done

    @contextmanager
    def leased(self, requester: Requester, case: str) -> Iterator[Connection]:
        """The device, held, healthy and clean. A LabError inside counts against it."""
        if self.down:
            raise self.down
        try:
            with self._leased(self._queue, requester, case) as connection:
                yield connection
        except _AnotherDeviceError:
            with self.leased(requester, case) as connection:
                yield connection

    @contextmanager
    def _leased(self, queue: DeviceQueue, requester: Requester, case: str) -> Iterator[Connection]:
        with queue.lease(requester, self.device.name, case, self._cancel) as abandoned:
            self._swept &= not abandoned
            try:
                connection = self._made_fit(queue)
            except LabError as error:
                self.down = error
                raise
            try:
                yield connection
            except LabError as error:
                self._count(queue, error)
                raise
            self._faults = 0
            queue.record(FaultStreak())

    def _reach(self, *, briefly: bool) -> Connection:
        patience = min(_BRIEFLY, self.device.reconnect) if briefly else self.device.reconnect
        return self._adopt(reach(self.device, patience, self._cancel))

    def _adopt(self, connection: Connection) -> Connection:
        self.disconnect()
        self._connection, self._facts = connection, connection.facts
        self._queue = DeviceQueue.of(self.device, connection.facts)
        self._swept = self._waited = False
        return connection

    def _count(self, queue: DeviceQueue, error: LabError) -> None:
        self._lose(error)
        if error.kind not in TRANSIENT or self._cancel.is_set():
            return
        self._faults += 1
        faults = queue.streak.faults + 1
        since = datetime.now(UTC) if faults >= _STRIKES else None
        queue.record(FaultStreak(faults=faults, last_fault=str(error), quarantined=since))
        if self._faults >= 2 * _STRIKES:
            self.down = LabError(
                f"{self.device.name}: quarantined after {faults} lab faults in a row. "
                f"The last: {error}",
                kind=QUARANTINED,
            )

    def _lose(self, error: LabError) -> None:
        self._waited = error.kind == UNREACHABLE
        self.disconnect()

    def _made_fit(self, queue: DeviceQueue) -> Connection:
        self._sit_out(queue.streak)
        began, told, restarted, drops = time.monotonic(), None, False, 0
        while True:
            connection = self._connection or self._recovered()
            if self._queue.key != queue.key:
                raise _AnotherDeviceError
            try:
                trouble = self._examine(connection)
            except LabError as error:
                self._lose(error)
                drops += 1
                if error.kind not in ABSENT or drops >= _STRIKES:
                    raise
                continue
            if not trouble:
                self._was_fit = True
                queue.record(queue.streak.but(quarantined=None))  # one more fault, and it is back
                return connection
            if time.monotonic() - began >= self._patience(trouble):
                if trouble.kind != BOOTING or restarted or not self._restart():
                    raise trouble
                began, restarted = time.monotonic(), True
            elif trouble.kind != told:
                log.warning("%s Waiting for it.", trouble)
                told = trouble.kind
            self._pause(_CHECK_SECONDS)

    def _examine(self, connection: Connection) -> LabError | None:
        if not self._swept:
            end_leftovers(connection)
            self._swept = True
        self.health = connection.health()
        trouble = ailment(self.device, self.health)
        if trouble and trouble.kind == DISK_FULL:
            connection.make_room()
            trouble = ailment(self.device, connection.health())
        return trouble

    def _patience(self, trouble: LabError) -> float:
        if trouble.kind == BOOTING:
            return self.device.boot
        # A battery that the run itself has drained is worth waiting for.
        passing = trouble.kind == HOT or (trouble.kind == BATTERY and self._was_fit)
        return self.device.rest if passing else 0

    def _recovered(self) -> Connection:
        try:
            return self._reach(briefly=self._waited)
        except LabError as error:
            if error.kind in ABSENT and (connection := self._restart()):
                return connection
            raise

    def _restart(self, *, hard: bool = False) -> Connection | None:
        connection = restart(self.device, self._cancel, hard=hard)
        return self._adopt(connection) if connection else None

    def _sit_out(self, streak: FaultStreak) -> None:
        """A device in quarantine is restarted, or else left alone for a while."""
        if streak.quarantined:
            log.warning(
                "%s: quarantined after %d lab faults in a row", self.device.name, streak.faults
            )
            if not self._restart(hard=streak.faults > _STRIKES):
                served = (datetime.now(UTC) - streak.quarantined).total_seconds()
                self._pause(self.device.quarantine - served)

    def _pause(self, seconds: float) -> None:
        if self._cancel.wait(max(seconds, 0)):
            raise CancelledError
