"""Writes runs and results as rows, with the columns that they are searched by."""

from collections.abc import Iterable, Mapping
from datetime import UTC
from importlib import import_module

import sqlalchemy as sa

from harness.core.record import Record
from harness.core.result import Result, Status
from harness.core.run import Run
from harness.core.signoff import Signoff
from harness.store.schema import details, labels, results, runs


def write_run(connection: sa.Connection, run: Run) -> bool:
    """Adds the run, or brings it up to date. Gives whether it is new."""
    row = {
        "kind": run.kind,
        "suite": run.suite,
        "started": run.started.astimezone(UTC),
        "document": run.model_dump_json(),
        "folder": str(run.folder),
    }
    is_new = _insert_once(connection, runs, {"id": run.id, **row})
    connection.execute(runs.update().where(runs.c.id == run.id).values(row))
    _index(connection, run)
    return is_new


def write_result(connection: sa.Connection, run: Run, result: Result, document: str) -> bool:
    """False if the run has a result for that case already."""
    case, fingerprint = result.case, result.fingerprint
    row = {
        "run_id": run.id,
        "case_id": case.id,
        "status": result.status.value,
        "outcome": result.outcome.value,
        "emulated": result.emulated,
        "seconds": (result.ended - result.started).total_seconds(),
        "build_sha256": result.build and result.build.sha256,
        "document": document,
        "device": case.device,
        "model": case.model.name,
        "kinds": ",".join(sorted({finding.kind for finding in result.findings})),
        "p50_ms": result.metrics.latency and result.metrics.latency.p50,
        "ended": result.ended.astimezone(UTC),
        "artifact_sha256": result.artifact and result.artifact.sha256,
        "source_sha256": result.source and result.source.sha256,
        "setup_sha256": fingerprint and fingerprint.setup_sha256,
        "fingerprint": fingerprint and fingerprint.sha256,
    }
    if not _insert_once(connection, results, row):
        return False
    if _write_labels(connection, run, _labels(result)):
        _index(connection, run)
    elif result.status is Status.FAIL:
        verdict = run.verdict({Status.FAIL}).value
        connection.execute(runs.update().where(runs.c.id == run.id).values(verdict=verdict))
    return True


def write_ending(connection: sa.Connection, record: Record, appendix: str) -> None:
    """Brings a stored run up to date, and keeps the rest of its record beside it."""
    run = record.run
    if isinstance(record.details, Signoff):
        _write_labels(connection, run, _signoff_labels(record.details))
    write_run(connection, run)
    connection.execute(details.delete().where(details.c.run_id == run.id))
    connection.execute(details.insert(), {"run_id": run.id, "document": appendix})


def _write_labels(connection: sa.Connection, run: Run, named: Iterable[tuple[str, str]]) -> bool:
    """Files the run under each axis and name. Gives whether any is new.

    They go in one order, so that two writers cannot each wait for the other.
    """
    of_run = {"run_id": run.id, "started": run.started.astimezone(UTC)}
    new = [
        _insert_once(connection, labels, {"axis": a, "name": n, **of_run}) for a, n in sorted(named)
    ]
    return any(new)


def _signoff_labels(signoff: Signoff) -> set[tuple[str, str]]:
    """What a sign-off judged, which it need not have run."""
    return {
        ("build", signoff.build.spec),
        *(("device", check.device) for check in signoff.checks),
        *(("model", check.model) for check in signoff.checks),
    }


def _labels(result: Result) -> set[tuple[str, str]]:
    case = result.case
    build = result.build.spec if result.build else case.build
    return {("device", case.device), ("model", case.model.name), ("build", build)}


def _index(connection: sa.Connection, run: Run) -> None:
    statuses = sa.select(results.c.status).where(results.c.run_id == run.id).distinct()
    names = connection.scalars(sa.select(labels.c.name).where(labels.c.run_id == run.id)).all()
    columns = {
        "verdict": run.verdict(set(map(Status, connection.scalars(statuses)))).value,
        "words": " ".join((run.id, run.suite or "", run.command, *names)).lower(),
    }
    connection.execute(runs.update().where(runs.c.id == run.id).values(columns))


def _insert_once(connection: sa.Connection, table: sa.Table, row: Mapping[str, object]) -> bool:
    """Whether the row is new. The database decides, so two writers cannot both hear yes."""
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")  # only the one in use
    statement = dialect.insert(table).on_conflict_do_nothing().returning(*table.primary_key)
    return connection.execute(statement, row).first() is not None
