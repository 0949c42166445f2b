"""One folder of the cache, and the list of its files by which it is known to be whole.

The folder is filled where it will stay, since virtual environments cannot be moved. Beside it,
`NAME.making` says that the harness has begun it, and `NAME.done` lists what came of that.
"""

import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from harness.core.digest import file_digest
from harness.core.files import remove_empty_folders, replace_file

log = logging.getLogger(__name__)

# An installation is too large to read at every use. Only its files that were touched are read.
_MANY_FILES = 500
_MANY_BYTES = 256 << 20
_LINK = "link"

Listing = dict[str, tuple[int, int, str]]  # a file's size, time of change and digest
_large_and_whole: set[tuple[Path, int]] = set()


class Entry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._making, self._done = Path(f"{folder}.making"), Path(f"{folder}.done")

    def is_whole(self) -> bool:
        try:
            version = self._done, self._done.stat().st_mtime_ns
            if version in _large_and_whole:
                return self.folder.is_dir()
            listing = self._listing()
            large = _is_large(listing)
            for name, (size, changed, digest) in listing.items():
                status = (path := self.folder / name).lstat()
                untouched = large and (status.st_size, status.st_ctime_ns) == (size, changed)
                if not (digest == _LINK or untouched or file_digest(path) == digest):
                    return False
        except (OSError, ValueError):
            return False
        if large:
            _large_and_whole.add(version)
        return self.folder.is_dir()

    def fill(self, make: Callable[[Path], object]) -> bool:
        """Make the entry, unless that has just been done. False if others' files are in its way."""
        self.folder.parent.mkdir(exist_ok=True)
        with FileLock(f"{self.folder}.lock"):
            if self.is_whole() or self._keep_unlisted_installation():
                return True
            self._clear()
            if self.folder.exists():
                return False
            self._making.touch()
            self.folder.mkdir()
            make(self.folder)
            replace_file(self._done, json.dumps(self._survey()))
            self._making.unlink()
        return True

    def _listing(self) -> Listing:
        listing: Listing = json.loads(self._done.read_bytes())
        if not isinstance(listing, dict):
            raise ValueError(self._done)
        return listing

    def _keep_unlisted_installation(self) -> bool:
        """Early caches list no files. Their downloads are kept, as a lab may have no network."""
        unlisted = self._done.exists() and not self._done.stat().st_size and self.folder.is_dir()
        if not unlisted or not (self.folder.parent.name == "hub" or _is_large(self._survey())):
            return False
        replace_file(self._done, json.dumps(self._survey()))
        return True

    def _clear(self) -> None:
        """Remove what the harness put there."""
        if self._done.exists():
            try:
                listing = self._listing()
            except ValueError:
                self._making.touch()
            else:
                log.info("%s is damaged, so it is made again", self.folder)
                for name in listing:
                    with suppress(FileNotFoundError):
                        (self.folder / name).unlink()
                for bytecode in list(self.folder.rglob("__pycache__")):
                    shutil.rmtree(bytecode, ignore_errors=True)
                remove_empty_folders(self.folder)
            self._done.unlink()
        if self._making.exists():
            shutil.rmtree(self.folder, ignore_errors=True)

    def _survey(self) -> Listing:
        def described(path: Path) -> tuple[int, int, str]:
            status = path.lstat()
            digest = file_digest(path) if path.is_file() and not path.is_symlink() else _LINK
            return status.st_size, status.st_ctime_ns, digest

        return {str(path.relative_to(self.folder)): described(path) for path in self._files()}

    def _files(self) -> Iterator[Path]:
        for parent, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if name != "__pycache__"]
            links = [name for name in folders if Path(parent, name).is_symlink()]
            yield from (Path(parent, name) for name in (*names, *links))


def _is_large(listing: Listing) -> bool:
    return len(listing) > _MANY_FILES or sum(size for size, *_ in listing.values()) > _MANY_BYTES
