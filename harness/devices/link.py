"""What a transport must do. Everything else about a device is built on these three calls."""

from dataclasses import dataclass
from typing import BinaryIO, Protocol

from harness.core.errors import LabError
from harness.core.secrets import redact

UNREACHABLE = "device-unreachable"
UNAUTHORIZED = "device-unauthorized"
TIMEOUT = "device-timeout"
DAMAGED = "push-damaged"


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: bytes = b""
    stderr: bytes = b""

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def complaint(self) -> str:
        """Why the command failed, in its own words if it had any."""
        return redact(self.stderr.decode(errors="replace")).strip() or f"exit status {self.status}"


class Link(Protocol):
    """An open way to one device's shell. Its own failures are LabErrors of the kinds above."""

    default_workdir: str

    def run(self, command: str, timeout: float, stdin: bytes = b"") -> Completed:
        """Run a short POSIX shell command, and give up after `timeout` seconds in all."""

    def send(self, source: BinaryIO, remote: str, timeout: float) -> Completed:
        """Write `source` to the file `remote`, making its folder if need be."""

    def close(self) -> None: ...


def timed_out(name: str, timeout: float) -> LabError:
    return LabError(
        f"{name}: no answer within {timeout:g} s. The device is frozen, asleep or overloaded; "
        "wake or restart it.",
        kind=TIMEOUT,
    )


def refusal(name: str, action: str, done: Completed) -> LabError:
    """The error for a command of ours that the device ran, and that failed."""
    message = f"{name}: cannot {action}: {done.complaint.splitlines()[-1]}."
    if "No space left" in done.complaint or "quota exceeded" in done.complaint.lower():
        cure = 'Free some space there, or set "workdir" to a larger disk.'
        return LabError(f"{message} {cure}", kind="disk-full", log=done.complaint)
    if "Permission denied" in done.complaint or "Read-only" in done.complaint:
        cure = 'Set "workdir" to a folder where this user may write and run programs.'
        return LabError(f"{message} {cure}", kind="permission-denied", log=done.complaint)
    if "File exists" in done.complaint or "Not a directory" in done.complaint:
        cure = 'That file is not the harness\'s own. Move it, or set "workdir" to another folder.'
        return LabError(f"{message} {cure}", log=done.complaint)
    return LabError(f"{message} Try `harness doctor --device {name}`.", log=done.complaint)
