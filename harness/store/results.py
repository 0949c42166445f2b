"""Every run and result, kept across nights."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from harness.config.shared import load_shared
from harness.core.cache import home_dir
from harness.core.errors import UsageError
from harness.core.files import replace_file
from harness.core.record import Record
from harness.core.result import Outcome, Result, Status
from harness.core.run import Run, Verdict
from harness.store import journal, rows
from harness.store.database import Database
from harness.store.schema import details, labels, results, runs

AXES = ("device", "model", "build")

_MOST_PARAMETERS = 10_000  # in one statement; both databases allow a few times that
_BRIEF = ("status", "outcome", "emulated", "seconds", "kinds", "p50_ms")


class Brief(NamedTuple):
    """A result without its detail: cheap enough to read for every case of many runs."""

    status: Status
    outcome: Outcome
    emulated: bool
    seconds: float  # on its device
    kinds: tuple[str, ...]  # of its findings
    p50_ms: float | None


class ListedRun(NamedTuple):
    run: Run
    counts: Counter[Status]  # of its results
    emulated: bool  # whether any of its cases ran on an emulated device
    names: dict[str, list[str]]  # on each of AXES

    @property
    def verdict(self) -> Verdict:
        return self.run.verdict(self.counts.keys())


class Store:
    """SQLite in the harness's home, the database of `shared.yaml`, or that at an SQLAlchemy `url`.

    Whatever is written also goes into the run's folder, which can then be read without a database.
    """

    def __init__(self, url: str | None = None) -> None:
        shared = None if url else load_shared()
        if shared and shared.database:
            self.database = Database(shared.database, patience=shared.patience)
        else:
            self.database = Database(
                url or sa.URL.create("sqlite", database=str(home_dir() / "results.db"))
            )

    def close(self) -> None:
        self.database.close()

    def save_run(self, run: Run) -> None:
        """Records a run as it starts, and again whenever it changes."""
        tries = []
        self.database.persist(lambda to: tries.append(rows.write_run(to, run)))
        if any(tries):
            journal.write(Record(run=run, results=()))
        else:
            journal.save(run)

    def add(self, run_id: str, result: Result) -> bool:
        """Records a result. False if the run has one for that case already: the first one stays."""
        run, document = self.run(run_id), result.model_dump_json()
        tries = []  # a commit whose answer was lost is tried again, and then finds its own row
        self.database.persist(lambda to: tries.append(rows.write_result(to, run, result, document)))
        if added := any(tries):
            journal.append(run.folder, document)
        return added

    def finish(self, record: Record) -> None:
        """Records the end of a saved run whose results have been added."""
        appendix = journal.Appendix.of(record).model_dump_json()
        self.database.persist(lambda to: rows.write_ending(to, record, appendix))
        replace_file(record.run.folder / journal.DETAILS_FILE, appendix)
        journal.save(record.run)

    def take_in(self, record: Record) -> None:
        """Stores a run that only its folder knows. Nothing is written into the folder."""

        def write(connection: sa.Connection) -> None:
            rows.write_run(connection, record.run)
            for result in record.results:
                rows.write_result(connection, record.run, result, result.model_dump_json())
            rows.write_ending(connection, record, journal.Appendix.of(record).model_dump_json())

        self.database.persist(write)

    def move(self, run_id: str, folder: Path) -> None:
        """Notes that a run's files are now in another folder. It changes none of them."""
        run = self.run(run_id).but(folder=folder)
        self.database.persist(lambda to: rows.write_run(to, run))

    def reopen(self, run_id: str) -> Record:
        """Drops a run's cases that did not run, so that they can be recorded again."""
        unrun = (results.c.run_id == run_id, results.c.outcome == Outcome.NOT_RUN.value)
        with self.database.transaction() as connection:
            connection.execute(results.delete().where(*unrun))
            connection.execute(details.delete().where(details.c.run_id == run_id))
        record = Record(run=self.run(run_id), results=self._results(results.c.run_id == run_id))
        journal.write(record)
        return record

    def forget(self, run_id: str) -> None:
        """Deletes a run and its results from the database. Its folder is left."""
        with self.database.transaction() as connection:
            connection.execute(runs.delete().where(runs.c.id == run_id))

    def run(self, name: str) -> Run:
        """The run named by its id, a unique prefix of that, or `latest`."""
        if name.lower() == "latest":
            found = self._runs(limit=1)
        else:
            found = self._runs(runs.c.id == name) or self._runs(
                runs.c.id.startswith(name, autoescape=True), limit=5
            )
        if not found:
            raise UsageError(
                f'no run "{name}" is in {self.database.name}, and no run\'s folder has that name. '
                "`harness runs` lists the runs."
            )
        if len(found) > 1:
            ids = ", ".join(run.id for run in found)
            raise UsageError(f'"{name}" starts the id of several runs, such as {ids}. Type more.')
        return found[0]

    def has(self, run_id: str) -> bool:
        return bool(self._runs(runs.c.id == run_id))

    def record(self, run: str | Run) -> Record:
        """The record of a run, which may be named as for `run`, or by its folder."""
        if isinstance(run, str):
            if (Path(run) / journal.RUN_FILE).is_file():
                return journal.read(Path(run))
            run = self.run(run)
        return self.completed(Record(run=run, results=self._results(results.c.run_id == run.id)))

    def completed(self, record: Record) -> Record:
        """With the details and pictures that were stored as its run ended."""
        query = sa.select(details.c.document).where(details.c.run_id == record.run.id)
        if document := self.database.persist(lambda connection: connection.scalar(query)):
            return journal.Appendix.model_validate_json(document).complete(record)
        return record

    def runs(
        self,
        *,
        kind: str | None = None,
        suite: str | None = None,
        verdict: str | None = None,
        folder: Path | None = None,
        device: str | None = None,
        model: str | None = None,
        build: str | None = None,
        search: str = "",
        before: datetime | None = None,
        limit: int | None = None,
    ) -> list[ListedRun]:
        """Newest first. Each word of `search` must be in a run's id, command or names."""
        equal = {"kind": kind, "suite": suite, "verdict": verdict, "folder": folder}
        words = [runs.c.words.contains(word, autoescape=True) for word in search.lower().split()]
        # Each filter is one index, in order of time. To merge them reads no row that does not fit.
        of_runs, of_labels = runs.c["started", "id"], labels.c["started", "run_id"]
        filters = [
            *(sa.select(*of_runs).where(runs.c[c] == str(it)) for c, it in equal.items() if it),
            *([sa.select(*of_runs).where(*words)] if words else []),
            *(
                sa.select(*of_labels).where(labels.c.axis == axis, labels.c.name == name)
                for axis, name in zip(AXES, (device, model, build), strict=True)
                if name
            ),
        ] or [sa.select(*of_runs)]
        if before:
            earlier = sa.column("started", runs.c.started.type) < before.astimezone(UTC)
            filters = [each.where(earlier) for each in filters]
        newest_first = sa.text("1 DESC, 2 DESC")
        chosen = sa.intersect(*filters).order_by(newest_first).limit(limit).subquery()
        query = sa.select(runs.c.document).join(chosen, runs.c.id == chosen.c[1])
        query = query.order_by(runs.c.started.desc())
        documents = self.database.persist(lambda connection: connection.scalars(query).all())
        found = list(map(Run.model_validate_json, documents))
        batches = (found[n : n + _MOST_PARAMETERS] for n in range(0, len(found), _MOST_PARAMETERS))
        return [listing for batch in batches for listing in self._listings(batch)]

    def briefs(
        self, run_id: str, *, device: str | None = None, model: str | None = None
    ) -> dict[str, Brief]:
        """A run's results by case id."""
        wanted = {"run_id": run_id, "device": device, "model": model}
        query = sa.select(results.c.case_id, *results.c[_BRIEF]).order_by(results.c.id)
        query = query.where(*(results.c[name] == value for name, value in wanted.items() if value))
        with self.database.transaction() as connection:
            return {case_id: _brief(*row) for case_id, *row in connection.execute(query)}

    def case_history(self, case_id: str, *, until: datetime, limit: int) -> list[tuple[Run, Brief]]:
        """One case in each run that had it, newest first."""
        query = (
            sa.select(runs.c.document, *results.c[_BRIEF])
            .join_from(results, runs)
            .where(results.c.case_id == case_id, runs.c.started <= until.astimezone(UTC))
            .order_by(runs.c.started.desc())
        )
        with self.database.transaction() as connection:
            found = connection.execute(query.limit(limit))
            return [(Run.model_validate_json(run), _brief(*row)) for run, *row in found]

    def results(self, run_id: str, case_ids: Sequence[str]) -> tuple[Result, ...]:
        """Some of a run's results."""
        found: list[Result] = []
        for first in range(0, len(case_ids), _MOST_PARAMETERS):
            wanted = results.c.case_id.in_(case_ids[first : first + _MOST_PARAMETERS])
            found += self._results(results.c.run_id == run_id, wanted)
        return tuple(found)

    def names(self, axis: str) -> list[str]:
        """Every stored run's kind, or every name on one of AXES.

        It steps through an index from each name to the next, where DISTINCT would read all of it.
        """
        column = runs.c.kind if axis == "kind" else labels.c.name
        least = sa.select(sa.func.min(column).label("name"))
        least = least if axis == "kind" else least.where(labels.c.axis == axis)
        step = least.cte(recursive=True)
        following = least.where(column > step.c.name).correlate(step).scalar_subquery()
        steps = step.union_all(sa.select(following).where(step.c.name.is_not(None)))
        with self.database.transaction() as connection:
            return [name for name in connection.scalars(sa.select(steps.c.name)) if name]

    def _listings(self, found: Sequence[Run]) -> list[ListedRun]:
        ids = [run.id for run in found]
        columns = (results.c.run_id, results.c.status, results.c.emulated)
        tallies = sa.select(*columns, sa.func.count()).where(results.c.run_id.in_(ids))
        named = sa.select(*labels.c["run_id", "axis", "name"]).where(labels.c.run_id.in_(ids))
        counts: defaultdict[str, Counter[Status]] = defaultdict(Counter)
        names: dict[str, dict[str, list[str]]] = {it: {axis: [] for axis in AXES} for it in ids}
        emulated = set()
        with self.database.transaction() as connection:
            for run_id, status, is_emulated, count in connection.execute(
                tallies.group_by(*columns)
            ):
                counts[run_id][Status(status)] += count
                if is_emulated:
                    emulated.add(run_id)
            for run_id, axis, name in sorted(connection.execute(named)):
                names[run_id][axis].append(name)
        return [ListedRun(run, counts[run.id], run.id in emulated, names[run.id]) for run in found]

    def _runs(self, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Run]:
        query = sa.select(runs.c.document).where(*where).order_by(runs.c.started.desc())
        found = self.database.persist(lambda to: to.scalars(query.limit(limit)).all())
        return list(map(Run.model_validate_json, found))

    def _results(self, *where: sa.ColumnElement[bool]) -> tuple[Result, ...]:
        query = sa.select(results.c.document).where(*where).order_by(results.c.id)
        with self.database.transaction() as connection:
            return tuple(map(Result.model_validate_json, connection.scalars(query)))


def _brief(
    status: str, outcome: str, emulated: bool, seconds: float, kinds: str, p50_ms: float | None
) -> Brief:
    named = tuple(kinds.split(",")) if kinds else ()
    return Brief(Status(status), Outcome(outcome), emulated, seconds, named, p50_ms)
