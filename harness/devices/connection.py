"""An open device: all that the rest of the harness does to one."""

import io
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from shlex import join, quote
from typing import Self

from harness.core.device import Device, Health
from harness.devices import android, health, probing
from harness.devices.link import Completed, Link
from harness.devices.shell import DEADLINE, Shell
from harness.devices.staging import Shelf

_READ_DEADLINE = 60.0


class Connection:
    """Every failure is a LabError. A dropped link is reconnected and the call repeated."""

    def __init__(
        self, device: Device, open_link: Callable[[Device], Link], cancel: threading.Event
    ) -> None:
        self.device = device
        self._shell = Shell(device, open_link, cancel)
        try:
            workdir = device.workdir or self._shell.link.default_workdir
            done = self._shell.must(probing.script(workdir), f"use the folder {workdir}")
            said = probing.sections(done.text)
            self.facts = probing.read_facts(device, said)
        except BaseException:
            self.close()
            raise
        self.workdir = said["workdir"]  # absolute
        self._shell.boot_id = self.facts.boot_id
        self._shelf = Shelf(self._shell, self.workdir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._shell.close()

    @property
    def pushed_bytes(self) -> int:
        """How much `stage` has had to send."""
        return self._shelf.pushed_bytes

    def health(self) -> Health:
        """How the device is. Ask between cases: it also frees the last case's files for removal."""
        done = self._shell.must(
            health.script(self.workdir, android=self.facts.android), f"use {self.workdir}"
        )
        said = probing.sections(done.text)
        self._shelf.refresh([path.removeprefix("staged/") for path in said["staged"].split()])
        now = health.read_health(said)
        self._shell.confirm_boot(now.boot_id)
        return now

    def make_room(self) -> None:
        """Remove staged files until the device has its `min_free`, or raise."""
        self._shelf.make_room(0)

    def run(self, command: str, *, timeout: float = DEADLINE) -> Completed:
        """Run a shell command that is safe to repeat. Its exit status is the caller's to judge."""
        return self._shell.run(command, timeout=timeout)

    def stage(self, files: Mapping[str, Path]) -> str:
        """The folder on the device that holds `files` under these names, all executable."""
        return self._shelf.stage(files)

    def write(self, remote: str, data: bytes) -> None:
        """Write a file, and make its folder if need be."""
        self._shell.send(io.BytesIO(data), remote)

    def read(self, remote: str, offset: int = 0) -> bytes:
        """A file from `offset` on; nothing if there is no such file yet."""
        command = f"[ ! -e {quote(remote)} ] || exec tail -c +{offset + 1} {quote(remote)}"
        return self._shell.must(command, f"read {remote}", timeout=_READ_DEADLINE).stdout

    def spawn(
        self, argv: Sequence[str], *, cwd: str, env: Mapping[str, str] | None = None, log: str
    ) -> int:
        """Start a program that outlives the connection, and return its process id.

        It leads a session of its own, behind the device's launcher and with the device's `env`.
        Its id is kept in `<log>.pid`, so that a repeated call starts nothing: use a new `log` for
        each program.
        """
        variables = {**self.device.env, **(env or {})}
        exports = "".join(f"export {name}={quote(value)}; " for name, value in variables.items())
        program = join([*self.device.launcher, *argv])
        output, pid = quote(log), quote(f"{log}.pid")
        done = self._shell.must(
            f"""trap '' HUP; cd {quote(cwd)} || exit
            if [ ! -s {pid} ]; then
              setsid=$(command -v setsid) || {{ echo there is no setsid >&2; exit 1; }}
              echo >{pid} && true >{output} || exit
              ({exports}exec "$setsid" {program}) </dev/null >{output} 2>&1 &
              echo $! >{pid}
            fi
            until read -r pid <{pid} && [ -n "$pid" ]; do sleep 1; done  # the first call is slow
            echo "$pid"
            """,
            f"start {argv[0]}",
        )
        return int(done.text.split()[-1])

    def system_logs(self, since: float) -> dict[str, str]:
        """What Android has recorded of our processes since a time on its clock, by file name."""
        if not self.facts.android:
            return {}
        done = self._shell.run(android.system_logs(self.workdir, since))
        return android.read_system_logs(probing.sections(done.text), since)

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Keep a phone's screen on, since a dark one slows or stops the processor."""
        if not self.facts.android:
            yield
            return
        self._shell.run(android.stay_awake(self.workdir))
        try:
            yield
        finally:
            self._shell.attempt(android.restore(self.workdir))
