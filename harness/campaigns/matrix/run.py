"""Plans a matrix, runs it, and reports it against the nights before."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.analysis.blame import blame
from harness.campaigns.caches import execute_with_caches
from harness.campaigns.matrix import cells, past
from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.suites import Scope, expand
from harness.config.matrix import MatrixSuite
from harness.config.reader import read
from harness.config.suites import find
from harness.core.case import Case
from harness.core.digest import digest_of
from harness.core.record import Record

_GUESSED_SECONDS = 1.0  # for a cell on a device that has never run one


@dataclass(frozen=True, kw_only=True)
class CellFilter:
    """A suite, and which of its cells to run."""

    suite: str | Path = "nightly"
    devices: Sequence[str] = ()
    models: Sequence[str] = ()
    cells: Sequence[str] = ()
    shard: str | None = None


@dataclass(frozen=True)
class Estimate:
    cells: list[Case]
    timed: int  # the cells whose time is known from an earlier run
    seconds: dict[str, float]  # estimated, for each device


def matrix(
    selection: CellFilter,
    settings: Settings,
    *,
    baseline: str | None = None,
    budget: float | None = None,
) -> Record:
    path = find(selection.suite)
    suite = read(path, MatrixSuite)
    budget = suite.budget if budget is None else budget
    with open_session("matrix", settings, suite=path.stem) as session:
        chosen = _choose(path, suite, selection, session)
        typed = session.run.invocation.but(suite=str(selection.suite), models=selection.models)
        # Without its defaults, or a new one would count as a change to the suite.
        written = suite.model_dump(mode="json", exclude_unset=True)
        session.describe(invocation=typed, suite_digest=digest_of(written))
        # Read now: `latest` is about to mean this run, and --out may be the baseline's folder.
        against = session.store.record(baseline) if baseline else None
        nights = past.earlier_nights(session.store, session.run)
        ordered = chosen if budget is None else _stalest_first(chosen, nights)
        session.plan(chosen)
        results = execute_with_caches(session, ordered, budget)
        compared = past.compare(session.run, results, session.store, nights, against)
        return session.finish(*blame(results), details=compared)


def plan(selection: CellFilter, settings: Settings) -> Estimate:
    """The cells and their time on the devices. Nothing is built, run or written."""
    path = find(selection.suite)
    suite = read(path, MatrixSuite)
    with open_session("matrix", settings, suite=path.stem) as session:
        chosen = _choose(path, suite, selection, session)
        for spec in {s for case in chosen for s in (case.build_spec, case.converter_spec) if s}:
            session.preparer.adapter(spec)
        tried = past.last_tried(past.earlier_nights(session.store, session.run))
    known = {case.id: tried[case.id][1].seconds for case in chosen if case.id in tried}
    seconds = {}
    for device in dict.fromkeys(case.device for case in chosen):
        there = [case for case in chosen if case.device == device]
        times = [known[case.id] for case in there if case.id in known]
        usual = median(times) if times else _GUESSED_SECONDS
        seconds[device] = sum(known.get(c.id, max(usual, c.scenario.duration)) for c in there)
    return Estimate(chosen, len(known), seconds)


def _choose(path: Path, suite: MatrixSuite, selection: CellFilter, session: Session) -> list[Case]:
    scope = Scope(devices=session.select(selection.devices), models=selection.models)
    chosen = expand(session, path, suite, scope)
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
