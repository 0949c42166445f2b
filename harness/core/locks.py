"""Files that are believed only while their writer lives: the kernel drops a dead one's lock."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from harness.core.data import Frozen
from harness.core.files import writing

Held = TypeVar("Held", bound=Frozen)


@contextmanager
def held(path: Path, content: str) -> Iterator[None]:
    """`path` appears whole and already locked. Unless it is renamed, it is removed afterwards."""
    aside = path.with_name(f".{path.name}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            aside.write_text(content, encoding="utf-8")
        with aside.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            aside.replace(path)
            yield
    finally:
        aside.unlink(missing_ok=True)
        path.unlink(missing_ok=True)


def read_held(path: Path) -> str | None:
    """What a living process keeps at `path`."""
    try:
        with path.open(encoding="utf-8") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read()
    except FileNotFoundError:
        pass
    return None


def read_all_held(folder: Path, kind: type[Held]) -> dict[str, Held]:
    """The same for a folder, by file name. Only what the dead left there is removed."""
    found = {}
    for path in folder.glob("[!.]*.json"):
        with suppress(OSError, ValueError):
            if (content := read_held(path)) is not None:
                found[path.stem] = kind.model_validate_json(content)
            elif kind.model_validate_json(path.read_bytes()).model_fields_set >= {"run", "user"}:
                path.unlink()
    return found
