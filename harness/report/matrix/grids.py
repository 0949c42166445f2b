"""Lays a matrix's cells out as converter by runtime grids."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.analysis.changes import Change, ChangeKind
from harness.analysis.versions import ranks
from harness.core.result import Outcome, Result, Status
from harness.report.wording import variant

# A sign and a word, so that the grid reads the same without colour.
LABELS = {
    Outcome.WORKS: "\N{CHECK MARK} works",
    Outcome.WARNING: "\N{CHECK MARK} warning",
    Outcome.REFUSED: "\N{CIRCLED DIVISION SLASH} refused",
    Outcome.DEGRADED: "\N{BLACK DOWN-POINTING SMALL TRIANGLE} degraded",
    Outcome.CRASHED: "\N{MULTIPLICATION X} crashed",
    Outcome.WRONG: "\N{NOT EQUAL TO} WRONG",
    Outcome.NOT_APPLICABLE: "n/a",
    Outcome.NOT_RUN: "not run",
}

_STATUS_TAGS = {Status.XFAIL: "expected", Status.XPASS: "unexpected", Status.ERROR: "lab fault"}
_CHANGE_TAGS = {
    ChangeKind.BROKEN: "new",
    ChangeKind.DROPPED: "new",
    ChangeKind.SLOWER: "slower",
    ChangeKind.FIXED: "fixed",
}


class Cell(NamedTuple):
    number: int  # its place among the run's results
    classes: str
    label: str
    tag: str


@dataclass(frozen=True)
class Grid:
    title: str  # precision, export, flags...
    runtime: str | None  # the one runtime of which all its builds are versions, if so
    columns: list[str]
    rows: list[tuple[str, list[Cell | None]]]


@dataclass(frozen=True)
class Panel:
    model: str
    device: str
    emulated: bool
    grids: list[Grid]

    @property
    def is_narrow(self) -> bool:
        """Whether two such panels fit side by side."""
        return sum(len(grid.columns) + 1 for grid in self.grids) <= 8


def panels(results: Sequence[Result], changes: Mapping[str, Change]) -> list[Panel]:
    """One for each model and device, with a grid for each way of converting and running."""
    order = list(ranks(results))
    emulated = {result.case.device for result in results if result.emulated}
    found: defaultdict[tuple[str, str], defaultdict[str, dict[tuple[str, str], Cell]]]
    found = defaultdict(lambda: defaultdict(dict))
    for number, result in enumerate(results):
        case = result.case
        grid = found[case.model.name, case.device][variant(case)]
        grid[case.converter or case.build, case.build] = _cell(number, result, changes.get(case.id))
    return [
        Panel(model, device, device in emulated, [_grid(*each, order) for each in grids.items()])
        for (model, device), grids in sorted(found.items())
    ]


def _cell(number: int, result: Result, change: Change | None) -> Cell:
    flaky = any(finding.kind == "flaky" for finding in result.findings)
    unchecked = bool(result.metrics.inferences and not result.metrics.checked)
    tags = (
        change and _CHANGE_TAGS[change.kind],
        flaky and "flaky",
        unchecked and "not checked",
        _STATUS_TAGS.get(result.status),
    )
    classes = (result.outcome, result.status, change and "changed", flaky and "flaky")
    return Cell(
        number,
        " ".join(name for name in classes if name),
        LABELS[result.outcome],
        ", ".join(tag for tag in tags if tag),
    )


def _grid(title: str, cells: Mapping[tuple[str, str], Cell], order: Sequence[str]) -> Grid:
    converters, runtimes = (
        sorted(set(names), key=order.index) for names in zip(*cells, strict=True)
    )
    families = {name.partition("@")[0] for name in (*converters, *runtimes)}
    family = families.pop() if len(families) == 1 else None

    def short(name: str) -> str:
        return name.removeprefix(f"{family}@") if family else name

    rows = [(short(row), [cells.get((row, column)) for column in runtimes]) for row in converters]
    return Grid(title, family, list(map(short, runtimes)), rows)
