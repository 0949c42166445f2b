"""The machine that the harness runs on, as a device."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import BinaryIO

from harness.core.cache import home_dir
from harness.core.device import Device
from harness.core.errors import UsageError
from harness.devices.link import Completed, timed_out


class LocalLink:
    def __init__(self, device: Device) -> None:
        if sys.platform != "linux":
            raise UsageError(
                f"{device.name}: only a Linux machine can itself be a device. Name a phone or a "
                "board with --device; `harness devices scan` adds the phones that are attached."
            )
        self._name = device.name
        # Beside the leases, so that whoever shares the folder also shares the lock on it.
        self.default_workdir = str(home_dir() / "devices" / device.name)

    def run(self, command: str, timeout: float, stdin: bytes = b"") -> Completed:
        # In a session of its own, a command is spared the Ctrl-C that it may be cleaning up after.
        with subprocess.Popen(
            ["/bin/sh", "-c", command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as shell:
            try:
                stdout, stderr = shell.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                raise timed_out(self._name, timeout) from None
        return Completed(shell.returncode, stdout, stderr)

    def send(self, source: BinaryIO, remote: str, timeout: float) -> Completed:
        try:
            Path(remote).parent.mkdir(parents=True, exist_ok=True)
            with Path(remote).open("wb") as file:
                shutil.copyfileobj(source, file)
        except OSError as error:
            return Completed(1, stderr=str(error).encode())
        return Completed(0)

    def close(self) -> None:
        pass
