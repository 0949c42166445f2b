"""What each device made of the samples, with their pictures."""

from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from harness.core.digest import digest_of
from harness.core.files import replace_file
from harness.core.record import Record
from harness.core.result import Result
from harness.core.workload import Reading


@dataclass(frozen=True)
class Sheet:
    """The readings of one model, and the cases that all read just that."""

    results: list[Result]
    rows: list[tuple[Reading, str | None]]  # each with its picture as a data URL


def sheets(record: Record) -> list[Sheet]:
    groups = defaultdict(list)
    for result in record.results:
        if result.readings:
            groups[result.case.model.name, result.readings].append(result)
    return [
        Sheet(results, [(each, _picture(each.picture, record.run.folder)) for each in readings])
        for (_, readings), results in groups.items()
    ]


def _picture(original: Path | None, folder: Path) -> str | None:
    """The original is in a cache, so the run's folder keeps a copy to be reported from later."""
    if original is None:
        return None
    copy = folder / "pictures" / f"{digest_of(original)[:16]}.png"
    if not copy.is_file():
        if not original.is_file():
            return None
        replace_file(copy, original.read_bytes())
    return f"data:image/png;base64,{b64encode(copy.read_bytes()).decode()}"
