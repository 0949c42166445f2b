"""Tells a file's format by its first bytes, and hands it to that format's reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from inspect import getfile
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import digest_of, file_digest, tree_digest
from harness.core.errors import UsageError
from harness.core.model import check_size
from harness.formats.base import FileFormat
from harness.formats.inspection import UNKNOWN, Inspection, State
from harness.formats.registry import file_formats

_START = 512

# What turns up under a model's name: its mark, its name, and what it is.
_IMPOSTORS = (
    (
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|\?xml|error)",
        "html",
        "a web page, probably a server's error or login page. Download the model again",
    ),
    (
        rb"version https://git-lfs",
        "git-lfs-pointer",
        "a Git LFS pointer. Run `git lfs pull` to get the model",
    ),
    (rb"PK\x03\x04|\x1f\x8b|.{257}ustar", UNKNOWN, "an archive. Unpack it first"),
    (rb"\Z", UNKNOWN, "empty. Copy or download it again"),
)


def recognise(path: Path) -> FileFormat | None:
    """Reads only the file's start, so it does not say that the file is whole."""
    start = _start(path)
    fitting = [each for each in file_formats() if each.recognises(start, path)]
    marked = [each for each in fitting if each.mark and re.match(each.mark, start, re.DOTALL)]
    likely = [each for each in fitting if each.mark or not _impostor(start)]
    return next(iter(marked or likely), None)


def format_by_suffix(path: Path) -> FileFormat | None:
    """What a file's name promises, for one that is not here yet or cannot be recognised."""
    return next((each for each in file_formats() if path.suffix.lower() in each.suffixes), None)


def inspect_file(path: Path) -> Inspection:
    """Damage is a result. Only a file that cannot be read at all is an error."""
    with _reading(path):
        check_size(path)
        if known := recognise(path):
            return known.inspect(path.read_bytes(), path)
        name, what = _impostor(_start(path)) or (UNKNOWN, "in no format that the harness knows")
        problem = f"the file is {what}"
        size = path.stat().st_size
        return Inspection(format=name, size=size, state=State.NOT_A_MODEL, problem=problem)


def inspected(path: Path) -> Inspection:
    """`inspect_file`, done once for each content."""

    def make(folder: Path) -> None:
        (folder / "inspection.json").write_text(inspect_file(path).model_dump_json(), "utf-8")

    with _reading(path):
        known = recognise(path)
        beside = known.companions(path) if known else []
        content = [file_digest(path), {it.name: it.is_file() and file_digest(it) for it in beside}]
    folder = cached("inspections", "file", (content, _reader_digest(known)), make)
    return Inspection.model_validate_json((folder / "inspection.json").read_bytes())


@cache
def _reader_digest(known: FileFormat | None) -> str:
    own = known and (known.name, file_digest(Path(getfile(type(known)))))
    return digest_of((tree_digest(Path(__file__).parent), own))


def _start(path: Path) -> bytes:
    with _reading(path), path.open("rb") as file:
        return file.read(_START)


def _impostor(start: bytes) -> tuple[str, str] | None:
    fitting = ((name, what) for mark, name, what in _IMPOSTORS if re.match(mark, start, re.DOTALL))
    return next(fitting, None)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = error.filename or path
        raise UsageError(f"cannot read {name}: {error.strerror}. Name a model's file.") from None
