"""A run case by case: the report of `harness stress`, and of any run that has none of its own."""

from collections import defaultdict
from typing import NamedTuple

from harness.analysis.statistics.starts import entries
from harness.core.record import Record
from harness.core.result import Result
from harness.core.workload import Reading
from harness.report.links import Links
from harness.report.pages import render
from harness.report.troubles import troubles


class Sheet(NamedTuple):
    """The readings of one model, and the cases that all read just that."""

    readings: tuple[Reading, ...]
    results: list[Result]


def as_shown(record: Record) -> Record:
    """With the cases as every form of report counts and orders them.

    A benchmark's case is a build with all its process starts. A matrix keeps its suite's order.
    """
    if record.run.kind == "bench":
        return record.but(results=[entry.result for entry in entries(record.results)])
    if record.run.kind in ("matrix", "signoff"):
        return record
    return record.but(results=sorted(record.results, key=_subject))


def cases_page(record: Record, links: Links) -> str:
    record = as_shown(record)
    return render(
        "cases.html", links, record=record, troubles=troubles(record.results), sheets=sheets(record)
    )


def sheets(record: Record) -> list[Sheet]:
    groups = defaultdict(list)
    for result in record.results:
        if result.readings:
            groups[result.case.model.name, result.readings].append(result)
    return [Sheet(readings, results) for (_, readings), results in groups.items()]


def _subject(result: Result) -> tuple[str, ...]:
    return result.case.device, result.case.model.name, result.case.build
