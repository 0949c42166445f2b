"""What every emulated device is made of: a bubblewrap sandbox that the supervisor keeps running."""

import errno
import platform
import shutil
import struct
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import LabError
from harness.lab.packages import Programs

USER_ID = 2000  # Android's "shell"

# The sandbox ends with its second process, and the supervisor starts it again. Outside a sandbox
# the boot id cannot be written, so there this does nothing.
REBOOT = """#!/bin/sh
cat /proc/sys/kernel/random/uuid >/proc/sys/kernel/random/boot_id && kill -9 2
"""


@dataclass(frozen=True)
class Service:
    name: str
    argv: tuple[str, ...]
    stdin: str = "/dev/null"


def sandbox(programs: Programs, hostname: str, folder: Path) -> list[str]:
    """bwrap and the options that all devices share: no root, and nothing of the host's files."""
    (folder / "boot_id").write_text(f"{uuid.uuid4()}\n")
    libraries = programs.root / "usr"
    return [
        programs.bwrap,
        *("--unshare-user", "--uid", str(USER_ID), "--gid", str(USER_ID), "--cap-drop", "ALL"),
        *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", hostname),
        *("--die-with-parent", "--new-session", "--clearenv"),
        *("--ro-bind", str(libraries / "lib"), "/usr/lib", "--symlink", "usr/lib", "/lib"),
        *("--ro-bind", str(libraries / "lib64"), "/lib64"),
        *("--proc", "/proc", "--dev", "/dev"),
        *("--bind", str(folder / "boot_id"), "/proc/sys/kernel/random/boot_id"),
        *("--ro-bind-try", "/sys/devices/system/cpu", "/sys/devices/system/cpu"),
    ]


def install(folder: Path, program: Path, names: Iterable[str]) -> None:
    """A fresh `bin` folder, with one program under all the names that it answers to."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copy(program, folder)
    for name in set(names) - {program.name}:
        (folder / name).symlink_to(program.name)


def write_program(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(0o755)


# For each host: its audit number, `socket`, and the calls that make hard links and FIFOs.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 41, (86, 265, 133, 259)),
    "aarch64": (0xC00000B7, 198, (37, 33)),
}
_AF_VSOCK = 40
_X32 = 0x40000000


def phone_filter() -> bytes:
    """A seccomp program: no vsock, and none of the files that SELinux denies to Android's shell.

    adbd listens on vsock too, which a network namespace does not confine.
    """
    if platform.machine() not in _SYSTEM_CALLS:
        raise LabError(f"the emulated lab needs a host that is {' or '.join(_SYSTEM_CALLS)}.")
    architecture, socket, denied = _SYSTEM_CALLS[platform.machine()]
    load, equal, at_least, give = 0x20, 0x15, 0x35, 0x06

    def refuse(code: int) -> tuple[int, int, int, int]:
        return give, 0, 0, 0x00050000 | code

    # Each step is (operation, steps skipped if true, steps skipped if false, operand).
    steps = [(load, 0, 0, 4), (equal, 1, 0, architecture), refuse(errno.ENOSYS)]
    steps += [(load, 0, 0, 0), (at_least, 0, 1, _X32), refuse(errno.ENOSYS)]
    for call in denied:
        steps += [(equal, 0, 1, call), refuse(errno.EACCES)]
    steps += [(equal, 0, 3, socket), (load, 0, 0, 16), (equal, 0, 1, _AF_VSOCK)]
    steps += [refuse(errno.EAFNOSUPPORT), (give, 0, 0, 0x7FFF0000)]
    return b"".join(struct.pack("HBBI", *step) for step in steps)
