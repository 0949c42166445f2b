"""Writes the converted file, at the cost of no other."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import ConversionError, PathError
from .nb import MAGIC


@contextmanager
def replacing(path: Path, inputs: Iterable[Path | str], *, named: bool) -> Iterator[BinaryIO]:
    """Replaces by renaming, so that a runtime that is loading it never sees half a file.

    Unless the user has `named` it in full, only a file of this converter's is replaced.
    """
    aside = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
            raise PathError(f"{path} is an input of this conversion; give another --optimize_out")
        path.parent.mkdir(parents=True, exist_ok=True)
        file = aside.open("x+b")
        try:
            with file:
                yield file
            if not named and (path.exists() or path.is_symlink()) and not _is_converted(path):
                raise PathError(
                    f"{path} exists, and this converter did not write it; give another "
                    f"--optimize_out, or replace it with --optimize_out={path}"
                )
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)
    except OSError as error:
        raise ConversionError(f"cannot write {path}: {error.strerror}") from error


def _is_converted(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
