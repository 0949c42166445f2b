"""`summary.md`: the matrix for a CI job's summary page."""

from collections.abc import Iterable, Iterator, Sequence

from harness.analysis.matrix.rules import rules
from harness.core.details import Past
from harness.core.figures import plural
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.report import headline, wording
from harness.report.matrix import grids, story
from harness.report.matrix.grids import Cell, Grid, Section
from harness.report.text import markdown as text
from harness.report.troubles import troubles

# GitHub drops a job summary of more than 1 MiB.
_MOST_GRID_CELLS = 3000
_MOST_ITEMS = 50
_MOST_NAMED = 8


def markdown(record: Record, past: Past) -> str:
    results, caveats = record.results, headline.caveats(record)
    groups = story.groups(past, {result.case.id: result for result in results})
    sections = grids.sections(results, {change.case: change for change in past.changes})
    verdict = [headline.word(record.run, record.verdict), *(each.label for each in caveats)]
    blocks = [
        f"# Matrix {text(record.run.suite or '')}: {', '.join(verdict)}",
        text(" ".join((headline.reason(record), *record.run.conclusions))),
        *(text(each.advice) for each in caveats),
        *map(text, wording.notices(results)),
        "## What changed",
        text(story.headline(past)),
    ]
    if emulated := wording.listed((r.case.device for r in results if r.emulated), most=20):
        blocks.insert(2, f"Emulated devices: {text(emulated)}.")
    blocks += [
        _item(group.title, f"{group.detail[:300]} {group.context}", [r for _, r in group.cells])
        for group in groups[:_MOST_ITEMS]
    ]
    unexpected = [
        _item(found.kind, found.message[:300], same)
        for found, same in troubles(story.standing(past, results))
    ]
    if passes := [result for result in results if result.status is Status.XPASS]:
        unexpected.append(_item("passed unexpectedly", "Update the suite.", passes))
    blocks += _section("Unexpected", unexpected)
    names = story.build_names(results)
    found = [_item(story.sentence(rule, names), story.support(rule)) for rule in rules(results)]
    blocks += _section("Rules", found)
    if len(results) > _MOST_GRID_CELLS:
        blocks.append(f"The grids of {plural(len(results), 'cell')} are in `index.html`.")
    else:
        blocks += [block for section in sections for block in _grids(section)]
    return "\n\n".join(blocks) + "\n"


def _section(title: str, items: Sequence[str]) -> list[str]:
    more = [f"And {len(items) - _MOST_ITEMS:,} more."] if len(items) > _MOST_ITEMS else []
    return [f"## {title}", *items[:_MOST_ITEMS], *more] if items else []


def _item(title: str, body: str, cells: Sequence[Result] = ()) -> str:
    lines = [f"  - {text(wording.cell_label(result))}" for result in cells[:_MOST_NAMED]]
    if len(cells) > _MOST_NAMED:
        lines.append(f"  - and {len(cells) - _MOST_NAMED:,} more")
    return "\n".join([f"- **{text(title)}** {text(body)}", *lines])


def _grids(section: Section) -> Iterator[str]:
    for panel in section.panels:
        mark = " (emulated)" if panel.emulated else ""
        what = f" on {text(panel.device)}{mark}" if panel.device else f": {section.title.lower()}"
        yield f"## {text(panel.model)}{what}"
        yield from ("\n".join(_table(section, grid)) for grid in panel.grids)


def _table(section: Section, grid: Grid) -> Iterator[str]:
    def row(values: Iterable[str]) -> str:
        return f"| {' | '.join(values)} |"

    corner = f"{grid.title}: {grid.runtime or ''} {section.rows} \N{DOWNWARDS ARROW}"
    yield row(map(text, (f"{corner} {section.columns} \N{RIGHTWARDS ARROW}", *grid.columns)))
    yield row(["---"] * (len(grid.columns) + 1))
    for converter, cells in grid.rows:
        yield row((text(converter), *map(_cell, cells)))


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return ""
    words = f"{cell.label} ({cell.tag})" if cell.tag else cell.label
    return f"**{words}**" if Status.FAIL in cell.classes.split() else words
