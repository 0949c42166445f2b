"""One case at a time on each device, across all the `harness` processes that share a home.

Each device has a folder. Whoever wants the device puts a ticket in its `queue`, and takes the lock
when that ticket is first. The locks are the kernel's, so a killed process leaves none behind.
"""

import getpass
import logging
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import Field

from harness.core.cache import home_dir, slug
from harness.core.data import Choice, Frozen
from harness.core.device import Device, DeviceFacts, Transport
from harness.core.digest import digest_of
from harness.core.files import replace_file
from harness.core.locks import held, read_all_held, read_held
from harness.scheduler.cancel import CancelledError

log = logging.getLogger(__name__)

Stored = TypeVar("Stored", bound=Frozen)

_POLL_SECONDS = 0.02
# Between two of its cases a run has no ticket. For this long, no lower priority slips in.
_GRACE_SECONDS = 1.0
_ASLEEP_SECONDS = 5.0  # a waiter that is stopped, as by Ctrl-Z, must not hold up those behind it
_ADDRESS = {"transport", "match", "serial", "address", "adb_server", "host", "port"}


def current_user() -> str:
    return os.environ.get("HARNESS_USER") or getpass.getuser()


class Priority(Choice):
    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"

    @property
    def rank(self) -> int:
        """The lowest goes first."""
        return list(Priority).index(self)


class Requester(Frozen):
    """On whose behalf a device is asked for."""

    run: str = ""
    user: str = Field(default_factory=current_user)
    priority: Priority = Priority.NORMAL


class Ticket(Requester):
    case: str
    since: datetime


class Reservation(Frozen):
    user: str
    until: datetime
    note: str = ""

    def __str__(self) -> str:
        note = f" ({self.note})" if self.note else ""
        return f"reserved by {self.user} until {self.until.astimezone():%Y-%m-%d %H:%M}{note}"


class FaultStreak(Frozen):
    """A device's record with the lab."""

    faults: int = 0  # in a row
    last_fault: str = ""
    quarantined: datetime | None = None  # since when


class DeviceQueue:
    """Where one physical device is queued for, reserved and quarantined, under any of its names."""

    def __init__(self, key: str) -> None:
        self.key = key
        self._folder = home_dir() / "leases" / key

    @classmethod
    def of(cls, device: Device, facts: DeviceFacts) -> Self:
        """The queue of the device that answered, which is remembered for when it does not."""
        if device.transport == Transport.LOCAL:
            return cls.remembered(device)
        # A phone is known by its serial number, whether it is reached by ADB or by SSH.
        way = Transport.ADB if facts.android else device.transport
        queue = cls(slug(f"{way}-{facts.unit or device.name}"))
        if cls.remembered(device).key != queue.key:
            replace_file(_memory(device), queue.key)
        return queue

    @classmethod
    def remembered(cls, device: Device) -> Self:
        if device.transport == Transport.LOCAL:
            # Entries for this machine are devices of their own, unless they share a folder.
            return cls(f"local-{digest_of(device.workdir)[:16] if device.workdir else device.name}")
        memory = _memory(device)
        return cls(memory.read_text() if memory.exists() else memory.name)

    def exists(self) -> bool:
        return self._folder.exists()

    @contextmanager
    def lease(
        self, requester: Requester, name: str, case: str, cancel: threading.Event
    ) -> Iterator[bool]:
        """Hold the device. Gives True if its last holder may have left processes there."""
        ticket = Ticket(**dict(requester), case=case, since=datetime.now(UTC))
        path = self._folder / "queue" / f"{uuid.uuid4().hex}.json"
        holder, lock = self._folder / "holder.json", FileLock(self._folder / "lock")
        with held(path, ticket.model_dump_json()):
            told = None
            while (obstacle := self._try(ticket, lock)) is not None:
                if obstacle and obstacle != told:
                    log.info("%s: waiting; it is %s", name, told := obstacle)
                if cancel.wait(_POLL_SECONDS):
                    raise CancelledError
                path.touch()
            try:
                abandoned = holder.exists()
                path.replace(holder)
                yield abandoned
                with suppress(FileNotFoundError):
                    os.utime(holder)
                    holder.replace(self._folder / "last.json")
            finally:
                lock.release()

    def _try(self, ticket: Ticket, lock: FileLock) -> str | None:
        """None once the lock is ours; otherwise what is in the way, where that is worth saying."""
        reservation = self.reservation
        if reservation and reservation.user != ticket.user:
            return str(reservation)
        entitled = [t for t in self.queue if not reservation or t.user == reservation.user]
        if entitled[:1] in ([], [ticket]):
            with suppress(Timeout):
                lock.acquire(blocking=False)
                if not self._kept_for_another(ticket):  # only now is the last holder certain
                    return None
                lock.release()
        holder = self.holder
        return f"in use by {holder.user}'s run {holder.run}" if holder else ""

    def _kept_for_another(self, ticket: Ticket) -> bool:
        last = self._read("last.json", Ticket)
        if not last or last.priority.rank >= ticket.priority.rank:
            return False
        return 0 <= _age(self._folder / "last.json") < _GRACE_SECONDS

    @property
    def holder(self) -> Ticket | None:
        content = read_held(self._folder / "holder.json")
        return Ticket.model_validate_json(content) if content else None

    @property
    def queue(self) -> list[Ticket]:
        """Who waits, in the order of their turns."""
        tickets = []
        for name, ticket in read_all_held(self._folder / "queue", Ticket).items():
            with suppress(FileNotFoundError):
                if _age(self._folder / "queue" / f"{name}.json") < _ASLEEP_SECONDS:
                    tickets.append(ticket)
        return sorted(tickets, key=lambda each: (each.priority.rank, each.since, each.run))

    @property
    def reservation(self) -> Reservation | None:
        found = self._read("reservation.json", Reservation)
        return found if found and found.until > datetime.now(UTC) else None

    def reserve(self, reservation: Reservation) -> Reservation:
        """The reservation that stands afterwards: another user's, if there was one."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "reservation.lock"):
            if (other := self.reservation) and other.user != reservation.user:
                return other
            replace_file(self._folder / "reservation.json", reservation.model_dump_json())
        return reservation

    def unreserve(self) -> None:
        (self._folder / "reservation.json").unlink(missing_ok=True)

    @property
    def streak(self) -> FaultStreak:
        return self._read("standing.json", FaultStreak) or FaultStreak()

    def record(self, streak: FaultStreak) -> None:
        if streak != self.streak:
            replace_file(self._folder / "standing.json", streak.model_dump_json())

    def _read(self, name: str, kind: type[Stored]) -> Stored | None:
        try:
            return kind.model_validate_json((self._folder / name).read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            return None


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _memory(device: Device) -> Path:
    return home_dir() / "leases" / "addresses" / digest_of(device.model_dump(include=_ADDRESS))[:16]


def turns() -> list[tuple[int, Ticket]]:
    """For each device, its holder as turn 0 and then those who wait."""
    found = []
    for folder in sorted((home_dir() / "leases").glob("*/queue")):
        queue = DeviceQueue(folder.parent.name)
        found += [(n, each) for n, each in enumerate([queue.holder, *queue.queue]) if each]
    return found
