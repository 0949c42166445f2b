"""Writes the report of an earlier run again."""

from collections.abc import Callable
from pathlib import Path

from harness.campaigns.matrix import run as matrix
from harness.core.errors import UsageError
from harness.core.files import typed_path
from harness.core.record import Record
from harness.report.bench.write import write_bench_report
from harness.report.write import write_report
from harness.store import journal
from harness.store.results import Store

_WRITERS: dict[str, Callable[[Record], Path]] = {
    "stress": write_report,
    "bench": write_bench_report,
    "matrix": matrix.rewrite,
}


def rewrite(run: str, out: Path | None = None) -> Path:
    """`run` is an id, a prefix of one, `latest`, or a run's folder. Gives the page's path."""
    record = (
        journal.read(Path(run)) if (Path(run) / journal.RUN_FILE).is_file() else Store().record(run)
    )
    if out:
        record = record.but(run=record.run.but(folder=typed_path(out).absolute()))
    elif (holder := journal.holder(record.run.folder)) not in (None, record.run.id):
        raise UsageError(
            f"{record.run.folder} now holds run {holder}. Choose another folder with --out."
        )
    page = record.run.folder / "index.html"
    if record.run.kind not in _WRITERS and record.run.ended and page.is_file():
        return page  # a sign-off, say: a document of its day, which its results alone do not give
    return _WRITERS.get(record.run.kind, write_report)(record)
