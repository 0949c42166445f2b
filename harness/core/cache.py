"""Where the harness keeps things, and how an entry of the cache is made exactly once."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

import platformdirs

from harness.core.cache_entry import Entry
from harness.core.digest import digest_of
from harness.core.errors import LabError
from harness.core.files import typed_path


def cache_dir() -> Path:
    """Downloads and builds: everything here can be made again."""
    return _folder("HARNESS_CACHE", platformdirs.user_cache_path("harness"))


def home_dir() -> Path:
    """The results database and the leases."""
    return _folder("HARNESS_HOME", platformdirs.user_data_path("harness"))


def _folder(variable: str, default: Path) -> Path:
    folder = typed_path(os.environ.get(variable) or default).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LabError(
            f"cannot make {folder}: {error.strerror}. Set {variable} to a writable folder."
        ) from None
    return folder


def cached(shelf: str, label: str, key: object, make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills, made once for each `key` across threads and processes.

    `key` is whatever the content depends on, as JSON-like data; `label` only helps people who look
    into the cache. An entry whose files have changed since is made again.
    """
    name = f"{slug(label)}-{digest_of(key)[:16]}"
    for generation in itertools.count(1):
        entry = Entry(cache_dir() / shelf / (f"{name}-{generation}" if generation > 1 else name))
        if entry.is_whole() or entry.fill(make):
            break
    return entry.folder


def slug(text: str) -> str:
    """A short form of any text that is safe as a file name, here and on a device."""
    return re.sub(r"[^A-Za-z0-9_.@-]+", "-", text).strip("-.")[:80] or "unnamed"
