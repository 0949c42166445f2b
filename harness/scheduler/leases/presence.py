"""The runs that are going on now, here or anywhere in a lab of many hosts, and stopping one."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from harness.config.shared import load_shared
from harness.core.cache import home_dir
from harness.core.errors import LabError, UsageError
from harness.core.locks import held, read_all_held, read_held
from harness.scheduler.hosts import require_extra
from harness.scheduler.leases.lease import Requester, Ticket, turns

if TYPE_CHECKING:
    from harness.scheduler.hosts.runs import RunDirectory


_POLL_SECONDS = 0.25
_SHARED_POLL_SECONDS = 1.0


class Presence(Requester):
    command: str
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))


@contextmanager
def present(presence: Presence, cancel: threading.Event) -> Iterator[None]:
    """Be listed by `running`, and have `ask_to_stop` set `cancel`.

    The request is a file and not a signal, which another user could not send.
    """
    request, over = _path(presence.run, "cancel"), threading.Event()

    def listen() -> None:
        while not over.wait(_POLL_SECONDS):
            if request.exists():
                cancel.set()

    request.unlink(missing_ok=True)
    with (
        held(_path(presence.run, "json"), presence.model_dump_json()),
        _announced(presence, cancel),
    ):
        threading.Thread(target=listen, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            request.unlink(missing_ok=True)


@contextmanager
def _announced(presence: Presence, cancel: threading.Event) -> Iterator[None]:
    """The same for the lab's other machines. A run goes on while the shared files are away."""
    if not (directory := _directory()):
        yield
        return
    over = threading.Event()

    def keep_in_touch() -> None:
        announced = -math.inf
        while not over.is_set():
            with suppress(LabError):
                if time.monotonic() - announced >= directory.heartbeat / 4:
                    directory.announce(presence)
                    announced = time.monotonic()
                if directory.is_asked_to_stop(presence.run):
                    cancel.set()
            over.wait(min(_SHARED_POLL_SECONDS, directory.heartbeat / 4))

    directory.withdraw(presence.run)  # a request that a killed run of this id never saw
    thread = threading.Thread(target=keep_in_touch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join(directory.heartbeat)
        with suppress(LabError):
            directory.withdraw(presence.run)


def running() -> list[Presence]:
    """Oldest first."""
    directory = _directory()
    here = read_all_held(home_dir() / "running", Presence).values()
    found = {each.run: each for each in (*(directory.elsewhere() if directory else ()), *here)}
    return sorted(found.values(), key=lambda each: (each.started, each.run))


def lab_turns() -> list[tuple[int, Ticket]]:
    """For each device of the lab, its holder as turn 0 and then those who wait."""
    found = turns()
    if shared := load_shared():
        require_extra()
        from harness.scheduler.hosts.directory import HostDirectory

        known = {ticket for _, ticket in found}  # this machine may be one of the hosts
        for served in HostDirectory(shared).call().values():
            tickets = enumerate([served.status.holder, *served.status.queue])
            found += [(turn, each) for turn, each in tickets if each and each not in known]
            known.update(ticket for _, ticket in found)
    return found


def is_running(run: str) -> bool:
    """On this machine."""
    return read_held(_path(run, "json")) is not None


def ask_to_stop(name: str, patience: float) -> tuple[str, bool]:
    """Cancel the run whose id starts with `name`. Gives its id, and whether it ended in time."""
    ids = [each.run for each in running()]
    found = ids[-1:] if name == "latest" else [run for run in ids if run.startswith(name)]
    if len(found) != 1:
        what = "several runs that are going on" if found else "no run that is going on"
        raise UsageError(f'"{name}" names {what}. `harness queue` lists them.')
    (run,) = found
    if not is_running(run) and (directory := _directory()):
        directory.ask_to_stop(run)
    else:
        _path(run, "cancel").touch()
    deadline = time.monotonic() + patience
    while (going := run in (each.run for each in running())) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return run, not going


def _directory() -> "RunDirectory | None":
    if not (shared := load_shared()):
        return None
    require_extra()
    from harness.scheduler.hosts.runs import RunDirectory

    return RunDirectory(shared)


def _path(run: str, suffix: str) -> Path:
    return home_dir() / "running" / f"{run}.{suffix}"
