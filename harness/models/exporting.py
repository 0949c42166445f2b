"""Running an export script in an environment that has its framework."""

import logging
import re
import sys
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import file_digest, tree_digest
from harness.core.environments import python_environment
from harness.core.errors import StageError, UsageError
from harness.core.model import Export, Format
from harness.core.programs import run_program
from harness.models import files

log = logging.getLogger(__name__)

SECONDS = 1800

_PADDLE = re.compile(r"paddle@(?P<version>(?P<major>\d+)(\.\d+)*)")
_PADDLE_PYTHONS = (3, 9), (3, 12)  # those for which both 2.6 and 3.x have wheels


def default_format(name: str, export: Export) -> Format | None:
    """What the framework in an export's name writes."""
    if paddle := _PADDLE.match(name):
        if export.env.get("FLAGS_enable_pir_api", "").lower() in ("0", "false"):
            return Format.PDMODEL
        return Format.PDMODEL if int(paddle["major"]) < 3 else Format.PADDLE_JSON
    return Format.ONNX if export.builtin else None


def run_script(label: str, name: str, export: Export, script: Path, *arguments: str | Path) -> Path:
    """The folder that `python SCRIPT ARGUMENTS... FOLDER` filled. A failure is not cached."""
    read = (script, *export.needs)
    if missing := [path for path in read if not path.exists()]:
        raise UsageError(f"export {name}: there is no {missing[0]}. Correct the catalog.")
    packages = _packages(name, export)

    def make(folder: Path) -> None:
        python = _python(name, packages)
        log.info("exporting %s (once)", label)
        what = f"export {name}: {script}"
        # Not -I, since a script may import its neighbours.
        argv = [python, "-E", "-s", "-B", script, *arguments, folder]
        done = run_program(what, argv, cwd=script.parent, env=export.env, timeout=SECONDS)
        if done.status is None:
            problem = f"did not finish within {SECONDS} s"
        elif done.failed:
            last = done.log.strip().rpartition("\n")[2]
            problem = f"ended with status {done.status}: {last}"
        elif not files.candidates(folder):
            problem = "wrote no model into the folder that it was given"
        else:
            return
        raise StageError(f"{what} {problem}", log=done.log, crashed=done.crashed)

    content = [tree_digest(path) if path.is_dir() else file_digest(path) for path in read]
    words = [each for each in arguments if isinstance(each, str)]
    return cached("exports", label, (content, words, packages, export.env), make)


def _packages(name: str, export: Export) -> list[str]:
    """An export named `paddle@2.6` gets that paddlepaddle, unless its packages have one."""
    packages = list(export.packages)
    if paddle := _PADDLE.match(name):
        if not any(each.startswith("paddlepaddle") for each in packages):
            packages.insert(0, f"paddlepaddle=={paddle['version']}.*")
        packages.append("setuptools")  # Paddle imports it without asking for it
    return packages


def _python(name: str, packages: list[str]) -> Path:
    if _PADDLE.match(name):
        oldest, newest = _PADDLE_PYTHONS
        return python_environment(packages, oldest=oldest, newest=newest).python
    return python_environment(packages).python if packages else Path(sys.executable)
