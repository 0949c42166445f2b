"""Plans a matrix, runs it, and reports it against the nights before."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.analysis.changes import Past
from harness.analysis.places import blame
from harness.campaigns.caches import execute_with_caches
from harness.campaigns.conduct import Conductor, Settings, conduct
from harness.campaigns.matrix import cells, past
from harness.config.matrix import MatrixSuite
from harness.config.reader import read
from harness.config.suites import find
from harness.core.case import Case
from harness.core.run import Record
from harness.report.matrix.write import write_matrix_report
from harness.store.results import Store

_GUESSED_SECONDS = 1.0  # for a cell on a device that has never run one


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A suite, and which of its cells to run."""

    suite: str | Path = "nightly"
    devices: Sequence[str] = ()
    models: Sequence[str] = ()
    cells: Sequence[str] = ()
    shard: str | None = None


@dataclass(frozen=True)
class Plan:
    cells: list[Case]
    timed: int  # the cells whose time is known from an earlier run
    seconds: dict[str, float]  # estimated, for each device


def matrix(
    selection: Selection,
    settings: Settings,
    *,
    baseline: str | None = None,
    budget: float | None = None,
) -> tuple[Record, Past]:
    path = find(selection.suite)
    suite = read(path, MatrixSuite)
    budget = suite.budget if budget is None else budget
    with conduct("matrix", settings, suite=path.stem) as conductor:
        chosen = _choose(suite, selection, conductor)
        # Read now: `latest` is about to mean this run, and --out may be the baseline's folder.
        against = conductor.store.record(baseline) if baseline else None
        nights = past.earlier_nights(conductor.store, conductor.run)
        ordered = chosen if budget is None else _stalest_first(chosen, nights)
        results = execute_with_caches(conductor, ordered, budget)
        record = conductor.finish(*blame(results))
        compared = past.compare(record, conductor.store, nights, against)
        past.save(compared, record.run)
        write_matrix_report(record, compared)
    return record, compared


def plan(selection: Selection, settings: Settings) -> Plan:
    """The cells and their time on the devices. Nothing is built, run or written."""
    path = find(selection.suite)
    suite = read(path, MatrixSuite)
    with conduct("matrix", settings, suite=path.stem) as conductor:
        chosen = _choose(suite, selection, conductor)
        for spec in {spec for case in chosen for spec in (case.build, case.converter) if spec}:
            conductor.workbench.adapter(spec)
        tried = past.last_tried(past.earlier_nights(conductor.store, conductor.run))
    known = {case.id: tried[case.id][1].seconds for case in chosen if case.id in tried}
    seconds = {}
    for device in dict.fromkeys(case.device for case in chosen):
        there = [case for case in chosen if case.device == device]
        times = [known[case.id] for case in there if case.id in known]
        usual = median(times) if times else _GUESSED_SECONDS
        seconds[device] = sum(known.get(c.id, max(usual, c.scenario.duration)) for c in there)
    return Plan(chosen, len(known), seconds)


def rewrite(record: Record) -> Path:
    """The report of an earlier run."""
    if (compared := past.saved(record.run)) is None:
        store = Store()
        compared = past.compare(record, store, past.earlier_nights(store, record.run))
    return write_matrix_report(record, compared)


def _choose(suite: MatrixSuite, selection: Selection, conductor: Conductor) -> list[Case]:
    chosen = cells.expand(
        suite,
        conductor.catalog,
        conductor.devices,
        devices=conductor.select(selection.devices),
        models=selection.models,
        seed=conductor.run.seed,
    )
    if selection.cells:
        chosen = cells.matching(chosen, selection.cells)
    return cells.shard(chosen, selection.shard) if selection.shard else chosen


def _stalest_first(chosen: Sequence[Case], nights: past.Nights) -> list[Case]:
    """So that nights too short for the whole matrix cover it between them."""
    tried = {name: run.started.timestamp() for name, (run, _) in past.last_tried(nights).items()}
    oldest: dict[str, float] = {}  # a cell's places stay together, with the CPU first
    for case in chosen:
        twin = case.cpu_id
        oldest[twin] = min(oldest.get(twin, math.inf), tried.get(case.id, 0))
    return sorted(chosen, key=lambda case: oldest[case.cpu_id])
