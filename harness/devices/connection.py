"""An open device: all that the rest of the harness does to one."""

import io
import logging
import os
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from shlex import join, quote
from typing import Self

from harness.core.device import Device, DeviceIdentity, Health, Screen, Transport
from harness.core.errors import LabError
from harness.devices import health, ownership, probing, screen, system_logs
from harness.devices.hashing import Hasher
from harness.devices.identity import identify
from harness.devices.link import Completed, Link
from harness.devices.shell import DEADLINE, Shell
from harness.devices.staging import StagingArea

log = logging.getLogger(__name__)

CASES = "cases"  # the parent whose leftovers each run removes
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
        self._hasher = Hasher(self._shell)
        self._staging = StagingArea(self._shell, self._hasher, self.workdir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._shell.close()

    @property
    def pushed_bytes(self) -> int:
        """How much `stage` has had to send."""
        return self._staging.pushed_bytes

    def health(self) -> Health:
        """How the device is. Ask between cases: it also frees the last case's files for removal."""
        done = self._shell.must(
            health.script(self.workdir, android=self.facts.android), f"use {self.workdir}"
        )
        self._staging.release()
        now = health.read_health(probing.sections(done.text))
        self._shell.confirm_boot(now.boot_id)
        return now

    def identity(self) -> DeviceIdentity:
        """What the device is just now. It needs no lease."""
        return identify(self._shell, self._hasher, self.facts)

    def digests(self, paths: Iterable[str]) -> dict[str, str | None]:
        """The SHA-256 of the file at each absolute path, or None where none can be read."""
        return self._hasher.digests(paths)

    def make_room(self) -> None:
        """Remove staged files until the device has its `min_free`, or raise."""
        self._staging.make_room(0)

    def run(self, command: str, *, timeout: float = DEADLINE) -> Completed:
        """Run a shell command that is safe to repeat. Its exit status is the caller's to judge."""
        return self._shell.run(command, timeout=timeout)

    def stage(self, files: Mapping[str, Path]) -> str:
        """The folder on the device that holds `files` under these names, all executable."""
        return self._staging.stage(files)

    def make_folder(self, parent: str, *files: str) -> str:
        """A new folder under `workdir/parent`, marked as ours, for files of these names."""
        folder = f"{self.workdir}/{parent}/{secrets.token_hex(6)}"
        making = f"make_ours {quote(folder)} {ownership.listing(files)}"
        self._shell.must(ownership.FUNCTIONS + making, f"make {folder}")
        return folder

    def own_folders(self, parent: str) -> list[str]:
        """The folders that `make_folder` made there, in this run or another, and no others."""
        root = f"{self.workdir}/{parent}"
        done = self._shell.must(
            f"""{ownership.FUNCTIONS}echo @@names
            for each in {quote(root)}/*; do ! ours "$each" || echo "${{each##*/}}"; done""",
            f"list {root}",
        )
        return [f"{root}/{name}" for name in probing.sections(done.text)["names"].split()]

    def remove_folder(self, folder: str) -> None:
        """Remove a folder that `make_folder` made, with its files. Any others stay."""
        self._shell.run(f"{ownership.FUNCTIONS}discard {quote(folder)}")

    def write(self, remote: str, data: bytes) -> None:
        """Write a file, and make its folder if need be."""
        self._shell.send(io.BytesIO(data), remote)

    def read(self, remote: str, offset: int = 0) -> bytes:
        """A file from `offset` on; nothing if there is no such file yet."""
        if self.device.transport == Transport.LOCAL:  # a shell for each look would slow the load
            if not os.path.lexists(remote):
                return b""
            with suppress(OSError), Path(remote).open("rb") as file:
                file.seek(offset)
                return file.read()
        command = f"[ ! -e {quote(remote)} ] || exec tail -c +{offset + 1} {quote(remote)}"
        return self._shell.must(command, f"read {remote}", timeout=_READ_DEADLINE).stdout

    def spawn(
        self, argv: Sequence[str], *, cwd: str, env: Mapping[str, str] | None = None, log: str
    ) -> None:
        """Start a program that outlives the connection, behind the launcher and with `env` set.

        It records its own id if it must be found again: no shell can tell, where a launcher or
        `setsid` forks. Use a new `log` each time, which is how a repeated call starts nothing.
        """
        program, output = join([*self.device.launcher, *argv]), quote(log)
        self._shell.must(
            f"""trap '' HUP; cd {quote(cwd)} || exit
            [ ! -e {output} ] || exit 0
            true >{output} || exit
            ({self._exports(env)}exec {program}) </dev/null >{output} 2>&1 &
            """,
            f"start {argv[0]}",
            private=bool(self.device.env or env),
        )

    def call(self, program: Path, *arguments: str) -> Completed:
        """Push a small program, run it as `spawn` would, wait for its end, and remove it.

        It needs no lease, since it neither stages nor removes anything that a run may be using.
        """
        folder = self.make_folder(CASES, program.name)
        try:
            self.write(f"{folder}/{program.name}", program.read_bytes())
            command = join([*self.device.launcher, f"{folder}/{program.name}", *arguments])
            return self._shell.run(
                f"cd {quote(folder)} && chmod +x {quote(program.name)} || exit\n"
                f"{self._exports(None)}{command}; exit",
                private=bool(self.device.env),
            )
        finally:
            with suppress(LabError):
                self.remove_folder(folder)

    def _exports(self, env: Mapping[str, str] | None) -> str:
        variables = {**self.device.env, **(env or {})}
        return "".join(f"export {name}={quote(value)}; " for name, value in variables.items())

    def system_logs(self, since: float) -> dict[str, str]:
        """What Android has recorded of our processes since a time on its clock, by file name."""
        if not self.facts.android:
            return {}
        done = self._shell.run(system_logs.script(self.workdir, since))
        return system_logs.read_system_logs(probing.sections(done.text), since)

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Keep a phone's screen on. Afterwards `facts.screen` says whether it was."""
        if not self.facts.android:
            yield
            return
        before = self._shell.run(screen.hold(self.workdir)).text
        try:
            yield
        finally:
            state = screen.read_screen(before, self._shell.attempt(screen.release(self.workdir)))
            if state == Screen.OFF and self.facts.screen != state:
                warning = "%s: its screen was off, so its times may be a sleeping phone's. %s"
                log.warning(warning, self.device.name, screen.CURE)
            self.facts = self.facts.but(screen=state)
