"""A matrix's two pages: the night's report, and each cell's history."""

from collections import Counter

from harness.analysis.blame import blame
from harness.analysis.matrix.rules import rules
from harness.core.details import Past
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.report import history, wording
from harness.report.links import Links
from harness.report.matrix import grids, story
from harness.report.matrix.details import details
from harness.report.pages import render
from harness.report.troubles import troubles


def matrix_page(record: Record, past: Past, links: Links) -> str:
    results = record.results
    by_id = {result.case.id: result for result in results}
    changes = {change.case: change for change in past.changes}
    return render(
        "matrix.html",
        links,
        record=record,
        past=past,
        story=story,
        groups=story.groups(past, by_id),
        troubles=troubles(story.standing(past, results)),
        rules=rules(results),
        names=story.build_names(results),
        sections=grids.sections(results, changes),
        known_culprits=blame(results, Status.XFAIL),
        outcomes=Counter(result.outcome for result in results),
        expected=Counter(result.outcome for result in results if result.status is Status.XFAIL),
        numbers={name: number for number, name in enumerate(by_id)},
        details=[details(record.run, it, changes.get(name), links) for name, it in by_id.items()],
    )


def history_page(record: Record, past: Past, links: Links) -> str:
    runs = (*past.nights, record.run)
    strips = [
        history.strip(it.case.id, wording.cell_label(it), runs, _marks(it, past))
        for it in record.results
    ]
    numbers = {strip.case: number for number, strip in enumerate(strips)}
    return render("history.html", links, run=record.run, runs=runs, strips=strips, numbers=numbers)


def _marks(result: Result, past: Past) -> list[history.Mark]:
    outcomes = past.history.get(result.case.id, [None] * len(past.nights))
    is_expected = result.status is Status.XFAIL
    if past.expected is None:  # not recorded: what is expected now is taken to have been so then
        expected = {n for n, it in enumerate(outcomes) if is_expected and it is result.outcome}
    else:
        expected = set(past.expected.get(result.case.id, ()))
    earlier = [(it, night in expected) if it else None for night, it in enumerate(outcomes)]
    return [*earlier, (result.outcome, is_expected)]
