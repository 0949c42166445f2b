"""Every run and result, kept across nights."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from harness.config.shared import load_shared
from harness.core.cache import home_dir
from harness.core.errors import UsageError
from harness.core.record import Record
from harness.core.result import Outcome, Result, Status
from harness.core.run import Run
from harness.store import journal
from harness.store.database import Database
from harness.store.schema import results, runs

_MOST_PARAMETERS = 10_000  # in one statement; both databases allow a few times that


class Brief(NamedTuple):
    """A result without its detail: cheap enough to read for every case of many runs."""

    status: Status
    outcome: Outcome
    emulated: bool
    seconds: float  # on its device


class Listing(NamedTuple):
    run: Run
    counts: Counter[Status]
    emulated: bool  # whether any of its cases ran on an emulated device


class Store:
    """SQLite in the harness's home, the database of `shared.yaml`, or that at an SQLAlchemy `url`.

    Whatever is written also goes into the run's folder, which can then be read without a database.
    """

    def __init__(self, url: str | None = None) -> None:
        shared = None if url else load_shared()
        if shared and shared.database:
            self._database = Database(shared.database, patience=shared.patience)
        else:
            self._database = Database(
                url or sa.URL.create("sqlite", database=str(home_dir() / "results.db"))
            )

    def close(self) -> None:
        self._database.close()

    def save_run(self, run: Run) -> None:
        """Records a run as it starts, and again whenever it changes."""
        row = {
            "kind": run.kind,
            "suite": run.suite,
            "started": run.started.astimezone(UTC),
            "document": run.model_dump_json(),
        }
        tries = []

        def write(connection: sa.Connection) -> None:
            tries.append(_insert_once(connection, runs, {"id": run.id, **row}))
            if not tries[-1]:
                connection.execute(runs.update().where(runs.c.id == run.id).values(row))

        self._database.persist(write)
        if any(tries):
            journal.write(Record(run=run, results=()))
        else:
            journal.save(run)

    def add(self, run_id: str, result: Result) -> bool:
        """Records a result. False if the run has one for that case already: the first one stays."""
        document = result.model_dump_json()
        row = {
            "run_id": run_id,
            "case_id": result.case.id,
            "status": result.status.value,
            "outcome": result.outcome.value,
            "emulated": result.emulated,
            "seconds": (result.ended - result.started).total_seconds(),
            "build_sha256": result.build.sha256 if result.build else None,
            "document": document,
        }
        tries = []  # a commit whose answer was lost is tried again, and then finds its own row
        self._database.persist(lambda to: tries.append(_insert_once(to, results, row)))
        added = any(tries)
        if added:
            journal.append(self._runs(runs.c.id == run_id)[0].folder, document)
        return added

    def reopen(self, run_id: str) -> Record:
        """Drops a run's cases that did not run, so that they can be recorded again."""
        unrun = (results.c.run_id == run_id, results.c.outcome == Outcome.NOT_RUN.value)
        with self._database.transaction() as connection:
            connection.execute(results.delete().where(*unrun))
        kept = self._results(results.c.run_id == run_id)[run_id]
        record = Record(run=self._find(run_id), results=kept)
        journal.write(record)
        return record

    def forget(self, run_id: str) -> None:
        """Deletes a run and its results from the database. Its folder is left."""
        with self._database.transaction() as connection:
            connection.execute(runs.delete().where(runs.c.id == run_id))

    def record(self, run: str) -> Record:
        """The run named by its id, a unique prefix of that, `latest`, or its folder."""
        if (Path(run) / journal.RUN_FILE).is_file():
            return journal.read(Path(run))
        found = self._find(run)
        return Record(run=found, results=self._results(results.c.run_id == found.id)[found.id])

    def runs(
        self,
        *,
        kind: str | None = None,
        suite: str | None = None,
        before: datetime | None = None,
        limit: int | None = None,
    ) -> list[Listing]:
        """Newest first."""
        wanted = {runs.c.kind: kind, runs.c.suite: suite}
        where = [column == value for column, value in wanted.items() if value]
        if before:
            where.append(runs.c.started < before.astimezone(UTC))
        found = self._runs(*where, limit=limit)
        columns = (results.c.run_id, results.c.status, results.c.emulated)
        query = sa.select(*columns, sa.func.count()).group_by(*columns)
        counts: defaultdict[str, Counter[Status]] = defaultdict(Counter)
        emulated = set()
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(results.c.run_id.in_([r.id for r in found])))
            for run_id, status, is_emulated, count in rows:
                counts[run_id][Status(status)] += count
                if is_emulated:
                    emulated.add(run_id)
        return [Listing(run, counts[run.id], run.id in emulated) for run in found]

    def briefs(self, run_id: str) -> dict[str, Brief]:
        """A run's results by case id."""
        c = results.c
        query = sa.select(c.case_id, c.status, c.outcome, c.emulated, c.seconds)
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(c.run_id == run_id).order_by(c.id))
            return {
                case_id: Brief(Status(status), Outcome(outcome), emulated, seconds)
                for case_id, status, outcome, emulated, seconds in rows
            }

    def results(self, run_id: str, case_ids: Sequence[str]) -> tuple[Result, ...]:
        """Some of a run's results."""
        found: list[Result] = []
        for first in range(0, len(case_ids), _MOST_PARAMETERS):
            wanted = results.c.case_id.in_(case_ids[first : first + _MOST_PARAMETERS])
            found += self._results(results.c.run_id == run_id, wanted)[run_id]
        return tuple(found)

    def evidence(self, build_sha256: str) -> list[Record]:
        """Each run that tested exactly this build, oldest first, with only its results on it."""
        found = self._results(results.c.build_sha256 == build_sha256)
        oldest_first = reversed(self._runs(runs.c.id.in_(list(found))))
        return [Record(run=run, results=found[run.id]) for run in oldest_first]

    def _find(self, name: str) -> Run:
        if name.lower() == "latest":
            found = self._runs(limit=1)
        else:
            found = self._runs(runs.c.id == name) or self._runs(
                runs.c.id.startswith(name, autoescape=True), limit=5
            )
        if not found:
            raise UsageError(
                f'no run "{name}" is in {self._database.name}, and no run\'s folder has that name. '
                "`harness runs` lists the runs."
            )
        if len(found) > 1:
            ids = ", ".join(run.id for run in found)
            raise UsageError(f'"{name}" starts the id of several runs, such as {ids}. Type more.')
        return found[0]

    def _runs(self, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Run]:
        query = sa.select(runs.c.document).where(*where).order_by(runs.c.started.desc())
        found = self._database.persist(
            lambda connection: connection.scalars(query.limit(limit)).all()
        )
        return list(map(Run.model_validate_json, found))

    def _results(self, *where: sa.ColumnElement[bool]) -> defaultdict[str, tuple[Result, ...]]:
        query = sa.select(results.c.run_id, results.c.document).where(*where).order_by(results.c.id)
        by_run = defaultdict(list)
        with self._database.transaction() as connection:
            for run_id, document in connection.execute(query):
                by_run[run_id].append(Result.model_validate_json(document))
        return defaultdict(tuple, {run_id: tuple(found) for run_id, found in by_run.items()})


def _insert_once(connection: sa.Connection, table: sa.Table, row: Mapping[str, object]) -> bool:
    """Whether the row is new. The database decides, so two writers cannot both hear yes."""
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    statement = dialect.insert(table).on_conflict_do_nothing().returning(table.c.id)
    return connection.execute(statement, row).first() is not None
