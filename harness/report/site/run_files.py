"""Which files of a run the site hands out.

`--out` may name a folder that holds other things too, and a later run may have taken it over.
"""

from pathlib import Path

from harness.core.record import Record
from harness.report.files import REPORT_NAMES
from harness.report.manifest import NAME as MANIFEST
from harness.store import journal


class RunFiles:
    """The files that the run made, and that its folder on this host still holds."""

    def __init__(self, record: Record) -> None:
        self._folder = record.run.folder.resolve()
        self._names: dict[str, None] = {}
        if journal.holder(self._folder) == record.run.id:
            logs = (log for result in record.results for log in result.logs)
            pictures = map(journal.released_picture, record.picture_paths)
            own = (*REPORT_NAMES, MANIFEST, *journal.NAMES, journal.RELEASED_PAST, *pictures, *logs)
            self._names = dict.fromkeys(own)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.path(name) is not None

    def path(self, name: str) -> Path | None:
        if name not in self._names:
            return None
        path = (self._folder / name).resolve()
        return path if path.is_relative_to(self._folder) and path.is_file() else None

    def sizes(self) -> dict[str, int]:
        return {name: path.stat().st_size for name in self._names if (path := self.path(name))}
