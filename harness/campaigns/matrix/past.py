"""Sets a matrix run against the earlier runs of its suite."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from harness.analysis.matrix.changes import UNTESTED, change
from harness.core.details import Lapse, Past
from harness.core.record import Details, Record
from harness.core.result import Outcome, Result, Status
from harness.core.run import Excerpt, Run
from harness.store.results import Brief, Store

NIGHTS = 30

_LOOK_BACK = 200  # runs, for the last night on which a device's cells ran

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


def compare(
    run: Run,
    results: Sequence[Result],
    store: Store,
    nights: Nights,
    baseline: Record | None = None,
) -> Past:
    """Without a `baseline`, each cell is compared with the last time that it ran."""
    now = {result.case.id: result for result in results}
    if baseline:
        earlier = [Excerpt(run=baseline.run, results=baseline.results)]
    else:
        cells = defaultdict(list)
        for name, (night, _) in last_tried(nights).items():
            if name in now:
                cells[night].append(name)
        earlier = [Excerpt(run=it, results=store.results(it.id, cells[it])) for it in cells]
    pairs: list[tuple[Result, Result, str]] = [
        (before, now[before.case.id], then.run.id)
        for then in earlier
        for before in then.results
        if before.case.id in now
    ]
    expected = defaultdict(list)
    for number, (_, briefs) in enumerate(nights):
        for name in (name for name, brief in briefs.items() if brief.status is Status.XFAIL):
            expected[name].append(number)
    return Past(
        baseline=max(earlier, key=lambda then: len(then.results)).run if earlier else None,
        compared=sum(Outcome.NOT_RUN not in (old.outcome, new.outcome) for old, new, _ in pairs),
        changes=tuple(filter(None, (change(*pair) for pair in pairs))),
        lapses=tuple(_lapses(run, results, store, baseline)),
        nights=tuple(night for night, _ in nights),
        history={
            name: tuple(briefs[name].outcome if name in briefs else None for _, briefs in nights)
            for name in now
        },
        expected={name: tuple(numbers) for name, numbers in expected.items() if name in now},
    )


def _lapses(
    run: Run, results: Sequence[Result], store: Store, baseline: Record | None
) -> Iterator[Lapse]:
    tested = {result.case.device for result in results if result.outcome not in UNTESTED}
    skipped = defaultdict(list)
    for result in results:
        if result.case.device not in tested and result.outcome is Outcome.NOT_APPLICABLE:
            skipped[result.case.device].append(result.case.id)
    for device, cells in skipped.items():
        for night, outcomes, past in _under_this_suite(run, device, store, baseline):
            if ran := [it for it in cells if it in outcomes and outcomes[it] not in UNTESTED]:
                yield Lapse(device=device, cells=tuple(ran), since=night.id)
                break
            if not isinstance(past, Past):
                continue  # it was killed, say, and so looked for no lapse
            # A lapse is handed from night to night, so it outlives the run in which cells ran.
            if lapse := next((it for it in past.lapses if {*it.cells} & {*cells}), None):
                yield lapse
                break
            if all(outcomes.get(cell) is Outcome.NOT_APPLICABLE for cell in cells):
                break


def _under_this_suite(
    run: Run, device: str, store: Store, baseline: Record | None
) -> Iterator[tuple[Run, Mapping[str, Outcome], Details | None]]:
    """The device's earlier nights with this very suite, newest first, and then the baseline."""
    digest = run.suite_digest
    for night, *_ in store.runs(
        kind=run.kind, suite=run.suite, device=device, before=run.started, limit=_LOOK_BACK
    ):
        digest = night.suite_digest or digest  # where none was kept, no change is known
        if digest == run.suite_digest:
            briefs = store.briefs(night.id, device=device)
            outcomes = {name: brief.outcome for name, brief in briefs.items()}
            yield night, outcomes, store.completed(Record(run=night, results=())).details
    if baseline and baseline.run.suite_digest in (None, run.suite_digest):
        outcomes = {result.case.id: result.outcome for result in baseline.results}
        yield baseline.run, outcomes, baseline.details
