"""SHA-256 identities of files, folders and plain data."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from pydantic_core import to_jsonable_python


def digest_of(data: object) -> str:
    """The digest of JSON-like data, frozen types and paths included."""
    text = json.dumps(to_jsonable_python(data), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def file_digest(path: Path) -> str:
    """The digest of a file's content, remembered for as long as the file is untouched."""
    status = path.stat()
    return _read_digest(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _read_digest(path: Path, _version: tuple[int, int, int]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tree_files(root: Path) -> list[Path]:
    """The files under a folder in a fixed order, without Python's bytecode."""
    return sorted(p for p in root.rglob("*") if p.is_file() and "__pycache__" not in p.parts)


def tree_digest(root: Path) -> str:
    """The digest of a folder's file names and contents, wherever the folder is."""
    return digest_of({p.relative_to(root).as_posix(): file_digest(p) for p in tree_files(root)})
