"""A device's shell that outlives its link: after a drop it reconnects, and repeats the call."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from typing import BinaryIO

from harness.core.device import Device
from harness.core.errors import LabError
from harness.devices.link import TIMEOUT, UNAUTHORIZED, UNREACHABLE, Completed, Link, refusal
from harness.devices.probing import BOOT_ID

log = logging.getLogger(__name__)

REBOOTED = "device-rebooted"
DEADLINE = 30.0  # for a command that does next to nothing
_LONGEST_COMMAND = 4000  # bytes; servers limit a command's length, but not its input
_SLOWEST_BYTES_PER_SECOND = 200_000
# How often one call is repeated. A second silence means that the command itself is stuck.
_REPEATS = {UNREACHABLE: 3, TIMEOUT: 1}


class Shell:
    """Since any call may be made twice, every command must be safe to repeat."""

    def __init__(
        self, device: Device, open_link: Callable[[Device], Link], cancel: threading.Event
    ) -> None:
        self.device = device
        self.boot_id: str | None = None  # once set, a device that comes back with another is lost
        self._open_link = open_link
        self._cancel = cancel
        self._lost: LabError | None = None
        self.link = open_link(device)

    def run(self, command: str, *, timeout: float = DEADLINE, private: bool = False) -> Completed:
        """A `private` command stays out of the device's list of processes and its server's log."""
        if command.isascii() and len(command) <= _LONGEST_COMMAND and not private:
            return self._persist(lambda: self.link.run(command, timeout))
        # In braces, so that the part of it that a dropped link leaves does not run.
        script = f"{{ {command}\n}}".encode(errors="surrogateescape")
        return self._persist(lambda: self.link.run('eval "$(cat)"', timeout, script))

    def must(
        self, command: str, action: str, *, timeout: float = DEADLINE, private: bool = False
    ) -> Completed:
        """Run a command that has to succeed; `action` completes "cannot ..."."""
        done = self.run(command, timeout=timeout, private=private)
        if done.status:
            raise refusal(self.device.name, action, done)
        return done

    def attempt(self, command: str) -> str:
        """Tidy up if the device is still there, without hiding the error that is on its way."""
        with contextlib.suppress(LabError):
            return self.run(command).text
        return ""

    def send(self, source: BinaryIO, remote: str) -> None:
        timeout = DEADLINE + source.seek(0, os.SEEK_END) / _SLOWEST_BYTES_PER_SECOND

        def from_the_start() -> Completed:
            source.seek(0)
            return self.link.send(source, remote, timeout)

        done = self._persist(from_the_start)
        if done.status:
            raise refusal(self.device.name, f"write {remote}", done)

    def confirm_boot(self, boot_id: str | None) -> None:
        if self.boot_id and boot_id and self.boot_id not in boot_id:
            raise LabError(
                f"{self.device.name}: it rebooted (its boot id changed). "
                "Check its power supply, its temperature and its kernel log.",
                kind=REBOOTED,
            )

    def close(self) -> None:
        self.link.close()

    def _persist(self, call: Callable[[], Completed]) -> Completed:
        if self._lost:
            raise self._lost  # the clean-up after a loss must not wait for the device all over
        repeats = 0
        while True:
            try:
                return call()
            except LabError as error:
                if repeats >= _REPEATS.get(error.kind, 0):
                    raise
                log.info("%s: the connection dropped; reconnecting", self.device.name)
            try:
                self._reconnect()
            except LabError as error:
                self._lost = error
                raise
            repeats += 1

    def _reconnect(self) -> None:
        deadline = time.monotonic() + self.device.reconnect
        pause = 0.1
        while True:
            self.link.close()
            try:
                self.link = self._open_link(self.device)
                boot_id = self.link.run(f"cat {BOOT_ID}", DEADLINE).text
                break
            except LabError as error:
                # A phone is "unauthorized" for a moment each time that it is plugged in.
                hopeless = error.kind not in (UNREACHABLE, TIMEOUT, UNAUTHORIZED)
                if hopeless or time.monotonic() > deadline or self._cancel.wait(pause):
                    raise
            pause = min(2 * pause, 2)
        self.confirm_boot(boot_id)
