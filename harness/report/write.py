"""Writes a run's report into its folder."""

from collections.abc import Mapping
from pathlib import Path

from pydantic_core import to_json

from harness.core.files import replace_file
from harness.core.record import Record
from harness.core.result import Result
from harness.report.junit import junit
from harness.report.pages import render
from harness.report.samples import sheets
from harness.report.summary import summary
from harness.report.troubles import troubles


def write_report(record: Record, more: Mapping[str, object] | None = None) -> Path:
    """The report case by case, as a stress run has it. Gives the page's path."""
    record = _grouped(record)
    page = render(
        "cases.html", record=record, troubles=troubles(record.results), sheets=sheets(record)
    )
    return write_files(record, page, more)


def write_files(record: Record, page: str, more: Mapping[str, object] | None = None) -> Path:
    """What every run's folder has: a page, JUnit, and the summary with `more` fields."""
    folder = record.run.folder
    fields = {**summary(record), **(more or {})}
    replace_file(folder / "summary.json", to_json(fields, indent=2, inf_nan_mode="strings") + b"\n")
    replace_file(folder / "junit.xml", junit(record))
    replace_file(folder / "index.html", page)
    return folder / "index.html"


def withdraw_report(folder: Path) -> None:
    """If this run is killed, an earlier one's pass must not stand in for it."""
    for name in ("summary.json", "junit.xml", "index.html"):
        (folder / name).unlink(missing_ok=True)


def _grouped(record: Record) -> Record:
    """Devices work in parallel, so their results arrive interleaved."""

    def subject(result: Result) -> tuple[str, ...]:
        return result.case.device, result.case.model.name, result.case.build

    return record.but(results=sorted(record.results, key=subject))
