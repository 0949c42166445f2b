"""Running a converter: once for each input, in a process of its own, within limits."""

import logging
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness.adapters.base import artifact_at
from harness.core.build import Artifact, Build
from harness.core.cache import cached
from harness.core.errors import StageError
from harness.core.model import Source

log = logging.getLogger(__name__)

SECONDS = 600
MEMORY_BYTES = 16 << 30
OUTPUT = "model.nb"

_LOG_TAIL = 64 << 10


def run_converter(
    converter: Build,
    source: Source,
    options: Sequence[str],
    command: Callable[[], Sequence[str | Path]],
    *,
    target: str,
    env: Mapping[str, str] | None = None,
) -> Artifact:
    """Run `command()` and `options` in an empty folder, where they must write `OUTPUT`.

    The file is cached by converter, source and options, and `command` is not called on a hit. A
    failure is not cached, since the machine may be its cause.
    """

    def make(folder: Path) -> None:
        log.info("converting %s with %s", source.path.name, converter.spec)
        argv = [*map(str, command()), *options]
        with (folder / "converter.log").open("w+b") as output:
            status = _run_limited(argv, folder, env or {}, output.fileno())
            output.seek(max(0, output.seek(0, os.SEEK_END) - _LOG_TAIL))
            text = output.read().decode(errors="replace")
        if status is None:
            problem = f"did not finish within {SECONDS} s"
        elif status < 0:
            problem = f"was killed by {signal.Signals(-status).name}"
        elif status or not (folder / OUTPUT).exists():
            problem = f"wrote no file (exit status {status})"
        else:
            return
        crashed = status is None or status < 0
        raise StageError(f"the converter of {converter.spec} {problem}", log=text, crashed=crashed)

    key = (converter.sha256, source.sha256, options)
    folder = cached("artifacts", f"{source.path.stem}-{converter.spec}", key, make)
    return artifact_at(folder / OUTPUT, target=target)


def _run_limited(argv: list[str], folder: Path, env: Mapping[str, str], output: int) -> int | None:
    """The exit status, or None if time ran out."""
    limited = f'ulimit -c 0; ulimit -d {MEMORY_BYTES >> 10} 2>/dev/null; exec "$@"'
    try:
        return subprocess.run(
            ["sh", "-c", limited, "sh", *argv],
            cwd=folder,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=SECONDS,
        ).returncode
    except subprocess.TimeoutExpired:
        return None
