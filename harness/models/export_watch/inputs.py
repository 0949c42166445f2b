"""The files, folders and variables that an export depended on, and whether they have changed.

Python reports the files that it opens. A library that reads one in C reports nothing, so each
file that the user's own code names in a string counts as read too.
"""

import ast
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Literal

from harness.core.cache import cache_dir
from harness.core.data import Frozen
from harness.core.digest import digest_of, file_digest
from harness.core.files import typed_path

_VOLATILE = ("/dev/", "/proc/", "/sys/")
_INSTALLED = re.compile(r"/(site|dist)-packages/|/lib(64)?/python3")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]+")
_FILE_NAME = re.compile(r"(?!.*://)[^\0\n]{1,250}")  # an address may hold a token
_LOOKED_FOR = re.compile(r"\.\w{1,12}$")  # it counts even while it is not there

Kind = Literal["file", "folder", "variable"]


class Dependency(Frozen):
    kind: Kind
    name: str
    digest: str | None  # None if it was not there
    stamp: tuple[int, int, int] | None = None  # while a file has this, it is not read again

    def now(self) -> str | None:
        if self.stamp and self.stamp == _stamp(self.name):
            return self.digest
        return _digest(self.kind, self.name)


def watching(log: Path) -> dict[str, str]:
    """The variables under which a Python notes what it uses in `log`, and takes no other paths."""
    log.touch()
    ours = {"PYTHONPATH": str(Path(__file__).with_name("site")), "HARNESS_EXPORT_LOG": str(log)}
    return {name: "" for name in os.environ if name.startswith("PYTHON")} | ours


def dependencies(
    log: Path, script: Path, given: Mapping[str, str], started: int
) -> list[Dependency]:
    """What the script depended on, apart from the variables that it was `given`.

    `started` is the file system's time, in nanoseconds, at which it was started.
    """
    used: dict[str, set[str]] = {
        "read": {str(script)},
        "write": set(),
        "list": set(),
        "name": set(),
    }
    seen_at: dict[str, int] = {}
    for line in log.read_bytes().splitlines():
        use, name, changed = json.loads(line)
        seen_at[name] = max(changed, started)
        # The bytecode stands for its source, which is not opened if the two agree.
        is_bytecode = use == "read" and re.search(r"/__pycache__/[^/]+\.pyc$", name)
        used[use].add(_source_of(name) if is_bytecode else name)
    own = [Path(it) for it in used["read"] if it.endswith(".py") and not _INSTALLED.search(it)]
    texts = {(module.parent, text) for module in own for text in _strings(module)}
    named = used["name"] | {
        os.path.normpath(folder / typed_path(text))
        for beside, text in texts
        for folder in (beside, script.parent)
        if _FILE_NAME.fullmatch(text)
    }
    named -= used["write"]
    files = used["read"] | {it for it in named if _stamp(it) or _LOOKED_FOR.search(it)}
    variables = {text for _, text in texts if _VARIABLE.fullmatch(text)} - given.keys()
    ours = (f"{log.parent}/", f"{cache_dir() / 'environments'}/", f"{Path(__file__).parent}/")

    def counts(name: str) -> bool:
        return not f"{name}/".startswith((*_VOLATILE, *ours))

    found = []
    for name in sorted(filter(counts, files)):
        stamp = _stamp(name)
        if stamp and stamp[2] > seen_at.get(name, started) and name in used["read"] - used["write"]:
            found.append(Dependency(kind="file", name=name, digest="changed meanwhile"))
        else:
            digest = _digest("file", name)
            found.append(Dependency(kind="file", name=name, digest=digest, stamp=stamp))
    others: dict[Kind, list[str]] = {
        "folder": sorted(filter(counts, used["list"])),
        "variable": sorted(variables),
    }
    return found + [
        Dependency(kind=kind, name=name, digest=_digest(kind, name))
        for kind, names in others.items()
        for name in names
    ]


def _digest(kind: Kind, name: str) -> str | None:
    with suppress(KeyError, OSError):
        if kind == "variable":
            return digest_of(os.environ[name])
        if kind == "folder":
            return digest_of(sorted({each.name for each in Path(name).iterdir()} - {"__pycache__"}))
        return file_digest(Path(name)) if _stamp(name) else None
    return None


def _stamp(name: str) -> tuple[int, int, int] | None:
    """None for anything but a plain file."""
    with suppress(OSError, ValueError):
        if Path(name).is_file():
            status = Path(name).stat()
            return status.st_ino, status.st_size, status.st_ctime_ns
    return None


def _source_of(bytecode: str) -> str:
    try:
        return source_from_cache(bytecode)
    except ValueError:
        return bytecode


def _strings(module: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(module.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
