"""Running a compiler, a converter or an installer, and telling its failures from the host's."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from signal import Signals
from tempfile import TemporaryFile
from typing import NamedTuple

from harness.core.cache import cache_dir
from harness.core.errors import LabError
from harness.core.secrets import redact

SIGNALS_FROM_OUTSIDE = (Signals.SIGKILL, Signals.SIGTERM, Signals.SIGHUP)
_LOG_TAIL = 64 << 10
_LEAST_FREE = 1 << 20
_DISK_FULL = re.compile("No space left|NoSpaceLeft|Disk quota exceeded")


class Ending(NamedTuple):
    status: int | None  # None if its time ran out
    log: str  # the end of all that it printed

    @property
    def failed(self) -> bool:
        return self.status != 0

    @property
    def crashed(self) -> bool:
        return self.status is None or self.status < 0


def run_program(
    what: str,
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Ending:
    """Run a program that writes into the cache, with `env` added to our own.

    A full disk or a kill from outside is a `LabError`: it says nothing about the program, which
    messages call `what`.
    """
    with TemporaryFile(dir=cache_dir()) as output:
        try:
            status: int | None = subprocess.run(
                argv,
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=timeout,
            ).returncode
        except subprocess.TimeoutExpired:
            status = None
        output.seek(max(0, output.seek(0, os.SEEK_END) - _LOG_TAIL))
        log = redact(output.read().decode(errors="replace"))
    if status and -status in SIGNALS_FROM_OUTSIDE:
        raise LabError(
            f"{what} was ended by {Signals(-status).name}, which the harness did not send. "
            "Check that this machine has memory to spare, and run again.",
            log=log,
        )
    # On a full disk, the complaint about it may be the next thing that cannot be written.
    if status and (_DISK_FULL.search(log) or shutil.disk_usage(cache_dir()).free < _LEAST_FREE):
        raise LabError(
            f"{what} ran out of disk space. Free some in {cache_dir()}, or set HARNESS_CACHE.",
            kind="disk-full",
            log=log,
        )
    return Ending(status, log)
