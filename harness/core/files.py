"""Writing files so that a full disk is an error in words and leaves no half-written file."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.core.errors import LabError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write `path` into a LabError."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cure = "Free some space and run again." if full else "Choose a folder that you can write."
        raise LabError(
            f"cannot write {path}: {error.strerror}. {cure}",
            kind="disk-full" if full else "lab-fault",
        ) from error


def replace_file(path: Path, content: str | bytes) -> None:
    """Readers see the old content or the new, never a part."""
    aside = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            aside.write_bytes(content.encode() if isinstance(content, str) else content)
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)


def remove_empty_folders(root: Path) -> None:
    """Of `root` and the folders under it, those that hold no file."""
    for parent, _, _ in os.walk(root, topdown=False):
        with suppress(OSError):
            Path(parent).rmdir()


def typed_path(path: str | Path) -> Path:
    """With `~` as a shell reads it. pathlib raises for a slip such as `~.ssh/key`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
