"""What every emulated device is made of: a bubblewrap sandbox that the supervisor keeps running."""

import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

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
