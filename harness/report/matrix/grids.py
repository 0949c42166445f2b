"""Lays a matrix's cells out as grids: of versions, of places and of caches."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.analysis.matrix.versions import ranks
from harness.core.build import USUAL_PLACES, Place
from harness.core.case import Case
from harness.core.compiled import CacheState
from harness.core.details import Change, ChangeKind
from harness.core.result import Outcome, Result, Status
from harness.core.workload import GoldenKind
from harness.report.wording import (
    CACHE_ORIGINS,
    MARKS,
    cache_origin,
    judged_as,
    precision_words,
    variant,
)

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
    device: str


@dataclass(frozen=True)
class Grid:
    title: str  # precision, export, flags...
    runtime: str | None  # the one build of its cells, or the runtime of which all are versions
    columns: list[str]
    rows: list[tuple[str, list[Cell | None]]]


@dataclass(frozen=True)
class Panel:
    model: str
    device: str | None  # None where the devices are rows or columns
    emulated: bool
    grids: list[Grid]

    @property
    def is_narrow(self) -> bool:
        """Whether two such panels fit side by side."""
        return sum(len(grid.columns) + 1 for grid in self.grids) <= (8 if self.device else 5)


@dataclass(frozen=True)
class Section:
    title: str
    rows: str  # what a row stands for
    columns: str
    panels: list[Panel]


class _Spot(NamedTuple):
    """Where a cell goes."""

    device: str | None
    title: str
    build: str | None
    row: str
    column: str


# By model and device, then by title and build, then by row and column.
_Cells = dict[tuple[str, str | None], dict[tuple[str, str | None], dict[tuple[str, str], Cell]]]


def sections(results: Sequence[Result], changes: Mapping[str, Change]) -> list[Section]:
    """Each cell is in one grid: that of the axis which sets it apart from a plain one."""
    emulated = {result.case.device for result in results if result.emulated}
    devices = {result.case.device: result.case.device for result in results}
    devices |= {device: f"{device} (emulated)" for device in emulated}
    placed = {r.case.cpu_id for r in results if r.case.place != Place.CPU and not r.case.cache}

    # A cell that ended before it had an artifact stays in the grid of those that had one.
    precisions = {
        (it.case.model.name, it.case.export, it.case.precision): precision_words(it)
        for it in sorted(results, key=lambda it: bool(it.artifact and it.artifact.precision))
    }

    def title_of(case: Case) -> str:
        return variant(case, precisions[case.model.name, case.export, case.precision])

    def of_version(case: Case) -> _Spot:
        return _Spot(case.device, title_of(case), None, case.converter or case.build, case.build)

    def of_place(case: Case) -> _Spot:
        title = title_of(case.but(place=Place.CPU, shapes={}))
        return _Spot(None, title, _builds(case), devices[case.device], case.place)

    def of_cache(case: Case) -> _Spot:
        origin, title = cache_origin(case), title_of(case.but(cache=None))
        return _Spot(None, title, _builds(case), devices.get(origin, origin), devices[case.device])

    layouts: dict[Callable[[Case], _Spot], tuple[str, str, str]] = {
        of_version: ("Versions", "converter", "runtime"),
        of_place: ("Places", "device", "place"),
        of_cache: ("Caches", "made on", "used on"),
    }
    found: dict[object, _Cells] = {each: defaultdict(lambda: defaultdict(dict)) for each in layouts}
    for number, result in enumerate(results):
        case = result.case
        layout = of_place if placed and case.cpu_id in placed else of_version
        layout = of_cache if case.cache else layout
        spot = layout(case)
        grid = found[layout][case.model.name, spot.device][spot.title, spot.build]
        grid[spot.row, spot.column] = _cell(number, result, changes.get(case.id))
    order = [
        *ranks(results),
        *USUAL_PLACES,
        *CACHE_ORIGINS.values(),
        *sorted(devices.values()),
    ]
    return [
        Section(*words, _panels(found[layout], emulated, order))
        for layout, words in layouts.items()
        if found[layout]
    ]


def _builds(case: Case) -> str:
    return " \N{RIGHTWARDS ARROW} ".join(filter(None, (case.converter, case.build)))


def _cell(number: int, result: Result, change: Change | None) -> Cell:
    flaky = any(finding.kind == "flaky" for finding in result.findings)
    unchecked = bool(result.metrics.inferences and not result.metrics.checked)
    tags = (
        change and _CHANGE_TAGS[change.kind],
        flaky and "flaky",
        result.outcome is Outcome.FELL_BACK and f"to {result.place_ran}",
        result.cache_state is CacheState.REBUILT and "rebuilt",
        unchecked and "not checked",
        result.golden_kind is GoldenKind.SELF and not result.findings and "self",
        judged_as(result),
        _STATUS_TAGS.get(result.status),
    )
    classes = (result.outcome, result.status, change and "changed", flaky and "flaky")
    return Cell(
        number,
        " ".join(name for name in classes if name),
        MARKS[result.outcome],
        ", ".join(tag for tag in tags if tag),
        result.case.device,
    )


def _panels(found: _Cells, emulated: Collection[str], order: Sequence[str]) -> list[Panel]:
    return [
        Panel(model, device, device in emulated, [_grid(*k, v, order) for k, v in grids.items()])
        for (model, device), grids in sorted(found.items())
    ]


def _grid(
    title: str, build: str | None, cells: Mapping[tuple[str, str], Cell], order: Sequence[str]
) -> Grid:
    rows, columns = (
        sorted(set(names), key=lambda name: order.index(name) if name in order else len(order))
        for names in zip(*cells, strict=True)
    )
    families = {name.partition("@")[0] for name in (*rows, *columns)}
    family = families.pop() if len(families) == 1 and not build else None

    def short(name: str) -> str:
        return name.removeprefix(f"{family}@") if family else name

    lines = [(short(row), [cells.get((row, column)) for column in columns]) for row in rows]
    return Grid(title, build or family, list(map(short, columns)), lines)
