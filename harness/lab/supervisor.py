"""The lab's first process: `supervisor.py FOLDER` restarts each service that ends.

It is process 1 of a namespace of its own, so nothing of the lab outlives it. It runs as a plain
script, with only the standard library.
"""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

_TICK = 0.25
_BINFMT = Path("/proc/sys/fs/binfmt_misc")


def _start(folder: Path, service: dict[str, Any]) -> subprocess.Popen[bytes]:
    log = folder / "logs" / f"{service['name']}.log"
    with Path(service["stdin"]).open("rb") as stdin, log.open("ab") as output:
        return subprocess.Popen(service["argv"], stdin=stdin, stdout=output, stderr=output)


def _abandoned(folder: Path) -> bool:
    """Whether no `lab run` is using the lab, and no `lab up` asked for it to stay."""
    if (folder / "stay").exists():
        return False
    try:
        with (folder / "users.lock").open() as users:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (folder / "devices.yaml").unlink(missing_ok=True)
    except BlockingIOError:
        return False
    except FileNotFoundError:
        pass  # the lab's folder was deleted
    return True


def supervise(folder: Path) -> None:
    plan = json.loads((folder / "plan.json").read_text())
    for command in plan["prepare"]:
        subprocess.run(command, check=True)
    for rule in plan["binfmt"]:
        (_BINFMT / "register").write_text(rule)
    running: dict[str, subprocess.Popen[bytes]] = {}
    while not _abandoned(folder):
        for service in plan["services"]:
            name = service["name"]
            if name not in running or running[name].poll() is not None:
                running[name] = _start(folder, service)
        time.sleep(_TICK)
        with contextlib.suppress(ChildProcessError):  # orphans are process 1's to bury
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    shutil.rmtree(plan["sockets"], ignore_errors=True)


if __name__ == "__main__":
    supervise(Path(sys.argv[1]))
