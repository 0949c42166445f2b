"""Sets a matrix run against the earlier runs of its suite."""

from collections import defaultdict
from pathlib import Path

from pydantic import ValidationError

from harness.analysis.matrix.changes import Past, change
from harness.core.errors import UsageError
from harness.core.files import replace_file
from harness.core.record import Record
from harness.core.result import Outcome, Result
from harness.core.run import Run
from harness.store.results import Brief, Store

NIGHTS = 30

_FILE = "past.json"

Nights = list[tuple[Run, dict[str, Brief]]]


def earlier_nights(store: Store, run: Run) -> Nights:
    """The runs of the same suite before this one, oldest first."""
    listings = store.runs(kind=run.kind, suite=run.suite, before=run.started, limit=NIGHTS)
    return [(each.run, store.briefs(each.run.id)) for each in reversed(listings)]


def last_tried(nights: Nights) -> dict[str, tuple[Run, Brief]]:
    """Each cell's latest real result, so that a lab fault or a short night hides no regression."""
    return {
        name: (run, brief)
        for run, briefs in nights
        for name, brief in briefs.items()
        if brief.outcome is not Outcome.NOT_RUN
    }


def compare(record: Record, store: Store, nights: Nights, baseline: Record | None = None) -> Past:
    """Without a `baseline`, each cell is compared with the last time that it ran."""
    now = {result.case.id: result for result in record.results}
    if baseline:
        earlier = [baseline]
    else:
        cells = defaultdict(list)
        for name, (run, _) in last_tried(nights).items():
            if name in now:
                cells[run].append(name)
        earlier = [
            Record(run=run, results=store.results(run.id, names)) for run, names in cells.items()
        ]
    pairs: list[tuple[Result, Result, str]] = [
        (before, now[before.case.id], then.run.id)
        for then in earlier
        for before in then.results
        if before.case.id in now
    ]
    return Past(
        baseline=max(earlier, key=lambda then: len(then.results)).run if earlier else None,
        compared=sum(Outcome.NOT_RUN not in (old.outcome, new.outcome) for old, new, _ in pairs),
        changes=tuple(filter(None, (change(*pair) for pair in pairs))),
        nights=tuple(run for run, _ in nights),
        history={
            name: tuple(briefs[name].outcome if name in briefs else None for _, briefs in nights)
            for name in now
        },
    )


def save(past: Past, run: Run) -> None:
    replace_file(_path(run), past.model_dump_json())


def saved(run: Run) -> Past | None:
    """The comparison that the run made as it ended, which a killed run has not."""
    if run.ended is None or not _path(run).is_file():
        return None
    try:
        return Past.model_validate_json(_path(run).read_bytes())
    except ValidationError:
        raise UsageError(
            f"{_path(run)} is damaged, or was written by a newer harness. Delete it to compare "
            "with the runs in the database."
        ) from None


def _path(run: Run) -> Path:
    return run.folder / _FILE
