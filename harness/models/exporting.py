"""Running an export script in an environment that has its framework."""

import logging
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from harness.core import secrets
from harness.core.cache import cached
from harness.core.digest import digest_of, file_digest, tree_digest
from harness.core.environments import python_environment
from harness.core.errors import StageError, UsageError
from harness.core.model import Export, Format
from harness.core.programs import run_program
from harness.models import files
from harness.models.export_watch.inputs import Dependency, dependencies, watching

log = logging.getLogger(__name__)

SECONDS = 1800

_MODEL, _INPUTS = "model", "inputs.json"
_DEPENDENCIES = TypeAdapter(list[Dependency])
_PADDLE = re.compile(r"paddle@(?P<version>(?P<major>\d+)(\.\d+)*)")
_PADDLE_PYTHONS = (3, 9), (3, 12)  # those for which both 2.6 and 3.x have wheels


def default_format(name: str, export: Export) -> Format | None:
    """What the framework in an export's name writes."""
    if paddle := _PADDLE.match(name):
        if export.env.get("FLAGS_enable_pir_api", "").lower() in ("0", "false"):
            return Format.PDMODEL
        return Format.PDMODEL if int(paddle["major"]) < 3 else Format.PADDLE_JSON
    return Format.ONNX if export.builtin else None


def exported(label: str, name: str, export: Export, script: Path) -> Path:
    """The folder that `python SCRIPT FOLDER` filled, anew if anything that it read has changed."""
    made = []

    def make(folder: Path) -> None:
        (model := folder / _MODEL).mkdir()
        watch = watching(uses := folder / "uses.jsonl")
        started = uses.stat().st_ctime_ns
        _run(label, name, export, [script, model], {**export.env, **watch})
        found = dependencies(uses, script, export.env, started)
        (folder / _INPUTS).write_bytes(_DEPENDENCIES.dump_json(found))
        uses.unlink()
        made.append(folder)

    # What a script reads is known only once it has run. So an entry that is out of date leads to
    # the next, which is known by what those same things hold now.
    key: object = (_request(name, export, script), script.parent)
    while not made:
        folder = cached("exports", label, key, make)
        recorded = _DEPENDENCIES.validate_json((folder / _INPUTS).read_bytes())
        now = [each.now() for each in recorded]
        if now == [each.digest for each in recorded]:
            break
        key = digest_of((key, now))
    return folder / _MODEL


def exported_builtin(label: str, name: str, export: Export, script: Path, weights: Path) -> Path:
    """The same for a script of our own, which reads only its `needs`."""

    def make(folder: Path) -> None:
        _run(label, name, export, ["-E", script, str(export.builtin), weights, folder], export.env)

    content, packages, env = _request(name, export, script)
    return cached("exports", label, (content, [export.builtin], packages, env), make)


def _request(name: str, export: Export, script: Path) -> tuple[object, object, object]:
    read = (script, *export.needs)
    if missing := [path for path in read if not path.exists()]:
        raise UsageError(f"export {name}: there is no {missing[0]}. Correct the catalog.")
    content = [tree_digest(path) if path.is_dir() else file_digest(path) for path in read]
    return content, _packages(name, export), export.env


def _run(
    label: str, name: str, export: Export, words: Sequence[str | Path], env: Mapping[str, str]
) -> None:
    """The first path among `words` is the script, and the last the folder that it must fill."""
    script, *_, folder = (each for each in words if isinstance(each, Path))
    secrets.register(export.env)
    python = _python(name, _packages(name, export))
    log.info("exporting %s (once)", label)
    what = f"export {name}: {script}"
    # Not -I, since a script may import its neighbours.
    done = run_program(
        what, [python, "-s", "-B", *words], cwd=script.parent, env=env, timeout=SECONDS
    )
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


def _packages(name: str, export: Export) -> list[str]:
    """An export named `paddle@2.6` gets that paddlepaddle, unless its packages have one."""
    packages = list(export.packages)
    paddle = _PADDLE.match(name)
    if paddle and not any(each.startswith("paddlepaddle") for each in packages):
        packages.insert(0, f"paddlepaddle=={paddle['version']}.*")
    # Paddle and others import it without asking for it.
    return [*packages, "setuptools"] if packages else []


def _python(name: str, packages: list[str]) -> Path:
    if _PADDLE.match(name):
        oldest, newest = _PADDLE_PYTHONS
        return python_environment(packages, oldest=oldest, newest=newest).python
    return python_environment(packages).python if packages else Path(sys.executable)
