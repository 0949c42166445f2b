"""Writes a matrix run's report in all its forms."""

from collections import Counter
from pathlib import Path

from harness.analysis.blame import blame
from harness.analysis.matrix.changes import Past
from harness.analysis.matrix.rules import rules
from harness.core.files import replace_file
from harness.core.record import Record
from harness.core.result import Status
from harness.report.matrix import grids, history, story
from harness.report.matrix.details import details, repeat_prefix
from harness.report.matrix.markdown import markdown
from harness.report.matrix.table import table
from harness.report.pages import render
from harness.report.troubles import troubles
from harness.report.write import write_files


def write_matrix_report(record: Record, past: Past) -> Path:
    """The page, the history page, Markdown, CSV, JUnit and the summary. Gives the page's path."""
    folder, results = record.run.folder, record.results
    by_id = {result.case.id: result for result in results}
    changes = {change.case: change for change in past.changes}
    groups = story.groups(past, by_id)
    found = rules(results)
    sections = grids.sections(results, changes)
    prefix = repeat_prefix(record.run)
    shared = {"record": record, "past": past, "labels": grids.LABELS}
    page = render(
        "matrix.html",
        **shared,
        story=story,
        groups=groups,
        troubles=troubles(story.standing(past, results)),
        rules=found,
        sections=sections,
        known_culprits=blame(results, Status.XFAIL),
        outcomes=Counter(result.outcome for result in results),
        numbers={name: number for number, name in enumerate(by_id)},
        details=[details(result, changes.get(name), prefix) for name, result in by_id.items()],
    )
    nights = render("history.html", **shared, rows=history.rows(results, past))
    replace_file(folder / "history.html", nights)
    replace_file(folder / "summary.md", markdown(record, past, groups, found, sections))
    replace_file(folder / "matrix.csv", table(results, changes))
    more = {
        "baseline": past.baseline and past.baseline.id,
        "changes": [change.model_dump(mode="json") for change in past.changes],
        "rules": [{"text": story.sentence(rule), **rule.model_dump(mode="json")} for rule in found],
    }
    return write_files(record, page, more)
