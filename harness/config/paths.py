"""Paths that stand among names in a YAML file. They are relative to that file."""

import os
import re
from pathlib import Path

from harness.core.errors import UsageError
from harness.core.files import typed_path


def beside(file: Path, text: str) -> str:
    """The path that `text` means in `file`, in full."""
    typed, folder = typed_path(text), file.absolute().parent
    path = Path(os.path.normpath(folder / typed))
    if not (folder / typed).exists() and typed.exists():
        raise UsageError(
            f'{file}: there is no {path}. A path is relative to the file that has it, so write "'
            f'{os.path.relpath(typed.absolute(), folder)}" in place of "{text}".'
        )
    # Through a linked folder, `..` does not lead where its spelling says.
    return str(path if path.resolve() == (folder / typed).resolve() else folder / typed)


def name_or_path(file: Path, text: str) -> str:
    """The same for what may be a name instead, which is left as it is."""
    places = (file.parent / typed_path(text), typed_path(text))
    is_path = "/" in text or any(place.exists() for place in places)
    return beside(file, text) if is_path else text


def build_beside(file: Path, spec: str) -> str:
    """The same for a build such as `python:backend.py`. Other specs are left as they are."""
    found = re.fullmatch(r"([^@:]+:)([^#]+)(#.*)?", spec)
    return f"{found[1]}{name_or_path(file, found[2])}{found[3] or ''}" if found else spec
