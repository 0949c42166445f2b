"""Running a converter: once for each input, in a process of its own, within limits."""

import logging
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness.adapters.base import artifact_at
from harness.core.build import Artifact, Build
from harness.core.cache import cached
from harness.core.errors import StageError
from harness.core.model import Source
from harness.core.programs import run_program

log = logging.getLogger(__name__)

SECONDS = 600
MEMORY_BYTES = 16 << 30
OUTPUT = "model.nb"

_LIMITED = f'ulimit -c 0; ulimit -d {MEMORY_BYTES >> 10} 2>/dev/null; exec "$@"'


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
        what = f"the converter of {converter.spec}"
        argv = ["sh", "-c", _LIMITED, "sh", *command(), *options]
        done = run_program(what, argv, cwd=folder, env=env, timeout=SECONDS)
        if done.status is None:
            problem = f"did not finish within {SECONDS} s"
        elif done.status < 0:
            problem = f"was killed by {signal.Signals(-done.status).name}"
        elif done.failed or not (folder / OUTPUT).exists():
            problem = f"wrote no file (exit status {done.status})"
        else:
            return
        raise StageError(f"{what} {problem}", log=done.log, crashed=done.crashed)

    key = (converter.sha256, source.sha256, options)
    folder = cached("artifacts", f"{source.path.stem}-{converter.spec}", key, make)
    return artifact_at(folder / OUTPUT, target=target)
