"""What sign-off asks of the store. Rows are found by their columns, and read one by one."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from harness.core.result import Outcome, Result, Status
from harness.core.run import Run
from harness.core.signoff import Retraction
from harness.store.results import Store
from harness.store.schema import results, retractions

_FAILED = results.c.status.in_([Status.FAIL.value, Status.XFAIL.value])
_PASSED = results.c.status.in_([Status.PASS.value, Status.XPASS.value])


class ResultKey(NamedTuple):
    """A stored result that has not been read. Later ones sort after earlier ones."""

    id: int
    run: str
    case: str


class EvidenceStore:
    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        self.has_results = cache(self._has_results)

    def by_fingerprint(self, setup: str, since: datetime) -> list[list[ResultKey]]:
        """The results of one set-up that still stand, for each fingerprint, newest first."""
        c, retracted = results.c, self._retractions()
        query = sa.select(c.id, c.run_id, c.case_id, c.fingerprint).where(
            c.setup_sha256 == setup,
            c.ended >= since.astimezone(UTC),
            c.outcome != Outcome.NOT_RUN.value,
        )
        found = defaultdict(list)
        for number, run, case, fingerprint in self._all(query.order_by(c.id.desc())):
            if (run, case) not in retracted:
                found[fingerprint].append(ResultKey(number, run, case))
        return list(found.values())

    def failures(self, build: str) -> list[list[tuple[ResultKey, Retraction | None]]]:
        """Every failure of a build, newest first. Those that differ in nothing stand together."""
        c, retracted = results.c, self._retractions()
        query = sa.select(c.id, c.run_id, c.case_id, c.fingerprint, c.outcome, c.kinds)
        query = query.where(c.build_sha256 == build, _FAILED).order_by(c.id.desc())
        found = defaultdict(list)
        for number, run, case, fingerprint, *ending in self._all(query):
            same = (fingerprint or number, case, *ending)
            found[same].append((ResultKey(number, run, case), retracted.get((run, case))))
        return list(found.values())

    def last_pass(self, case: str) -> ResultKey | None:
        """Of any build."""
        c = results.c
        query = sa.select(c.id, c.run_id, c.case_id).where(c.case_id == case, _PASSED)
        return next(
            (ResultKey(*row) for row in self._all(query.order_by(c.id.desc()).limit(1))), None
        )

    def result(self, row: ResultKey) -> Result:
        ((document,),) = self._all(sa.select(results.c.document).where(results.c.id == row.id))
        return Result.model_validate_json(document)

    def run(self, run: str) -> Run:
        return self._store.run(run)

    def retract(self, wanted: Sequence[Retraction]) -> list[Retraction]:
        """The retraction that stands for each case afterwards: the first that was made."""
        earlier = self._retractions()
        rows = [
            {"run_id": it.run, "case_id": it.case, **it.model_dump(exclude={"run", "case"})}
            for it in wanted
            if (it.run, it.case) not in earlier
        ]
        if rows:
            with self._database.transaction() as connection:
                connection.execute(retractions.insert(), rows)
        return [earlier.get((each.run, each.case), each) for each in wanted]

    def _has_results(self, build: str) -> bool:
        return bool(self._all(sa.select(1).where(results.c.build_sha256 == build).limit(1)))

    def _retractions(self) -> dict[tuple[str, str], Retraction]:
        c = retractions.c
        query = sa.select(c.run_id, c.case_id, c.reason, c.user, c.made).order_by(c.id.desc())
        return {
            (run, case): Retraction(run=run, case=case, reason=reason, user=user, made=_aware(made))
            for run, case, reason, user, made in self._all(query)
        }

    def _all(self, query: sa.Executable) -> Sequence[Any]:
        return self._database.persist(lambda connection: connection.execute(query).all())


def _aware(moment: datetime) -> datetime:
    """SQLite keeps no time zone, and is given UTC."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
