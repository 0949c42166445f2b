"""Reads a run's files, and no others.

`--out` may name a folder that holds other things too, and a later run may have taken it over.
"""

from collections.abc import Iterable
from pathlib import Path

from harness.core.run import Run
from harness.store import journal
from harness.store.folders import RunFolder


class RunFiles:
    """The files that the run made, and that its folder on this host still holds."""

    def __init__(self, run: Run) -> None:
        self._folder = run.folder.resolve()
        self._names: set[str] = set()
        if journal.holder(self._folder) == run.id:
            self._names = {*RunFolder(self._folder, run.id).listed(), *journal.NAMES}

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.path(name) is not None

    def path(self, name: str) -> Path | None:
        path = self._folder / name
        is_here = name in self._names and path.resolve() == path and path.is_file()
        return path if is_here and path.is_relative_to(self._folder) else None

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        """The contents of those that are here."""
        return {name: path.read_bytes() for name in names if (path := self.path(name))}

    def sizes(self) -> dict[str, int]:
        """Of them all: the report's first, then each case's."""
        names = sorted(self._names, key=lambda name: ("/" in name, name))
        return {name: path.stat().st_size for name in names if (path := self.path(name))}
