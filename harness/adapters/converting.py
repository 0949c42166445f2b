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
    target: str | None = None,
    env: Mapping[str, str] | None = None,
    output: str = OUTPUT,
    companions: Sequence[str] = (),
    prepare: Callable[[Path], object] | None = None,
    key: object = None,
) -> Artifact:
    """Run `command()` and `options` in an empty folder, where they must write `output`.

    `prepare` is first given that folder. The files are cached by converter, source, options and
    `key`, and `command` is not called on a hit. A failure is not cached, since the machine may be
    its cause.
    """

    def make(folder: Path) -> None:
        log.info("converting %s with %s", source.path.name, converter.spec)
        if prepare:
            prepare(folder)
        what = f"the converter of {converter.spec}"
        argv = ["sh", "-c", _LIMITED, "sh", *command(), *options]
        done = run_program(what, argv, cwd=folder, env=env, timeout=SECONDS)
        if done.status is None:
            problem = f"did not finish within {SECONDS} s"
        elif done.status < 0:
            problem = f"was killed by {signal.Signals(-done.status).name}"
        elif done.failed or not all((folder / name).exists() for name in (output, *companions)):
            problem = f"wrote no file (exit status {done.status})"
        else:
            return
        raise StageError(f"{what} {problem}", log=done.log, crashed=done.crashed)

    request = (converter.sha256, source.sha256, options, *([key] if key else []))
    folder = cached("artifacts", f"{source.path.stem}-{converter.spec}", request, make)
    beside = [folder / name for name in companions]
    return artifact_at(folder / output, target=target).but(companions=beside)
