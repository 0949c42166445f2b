"""The runs that are going on now, and asking one of them to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.core.cache import home_dir
from harness.core.errors import UsageError
from harness.core.locks import held, read_all_held, read_held
from harness.scheduler.leases.lease import Requester

_POLL_SECONDS = 0.25


class Presence(Requester):
    command: str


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
    with held(_path(presence.run, "json"), presence.model_dump_json()):
        threading.Thread(target=listen, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            request.unlink(missing_ok=True)


def running() -> list[Presence]:
    """Oldest first."""
    found = read_all_held(home_dir() / "running")
    return [Presence.model_validate_json(found[run]) for run in sorted(found)]


def is_running(run: str) -> bool:
    return read_held(_path(run, "json")) is not None


def ask_to_stop(name: str, patience: float) -> tuple[str, bool]:
    """Cancel the run whose id starts with `name`. Gives its id, and whether it ended in time."""
    ids = [each.run for each in running()]
    found = ids[-1:] if name == "latest" else [run for run in ids if run.startswith(name)]
    if len(found) != 1:
        what = "several runs that are going on" if found else "no run that is going on"
        raise UsageError(f'"{name}" names {what}. `harness queue` lists them.')
    _path(found[0], "cancel").touch()
    deadline = time.monotonic() + patience
    while is_running(found[0]) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return found[0], not is_running(found[0])


def _path(run: str, suffix: str) -> Path:
    return home_dir() / "running" / f"{run}.{suffix}"
