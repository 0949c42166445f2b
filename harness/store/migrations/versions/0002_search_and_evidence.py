"""A run's details, what the site and sign-off search by, and retractions.

The new columns are filled from each row's JSON, read as plain data: the types will move on.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TIME = sa.DateTime(timezone=True)
_BATCH = 500
_NEW_COLUMNS: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
    "runs": {"folder": sa.Text(), "verdict": sa.Text(), "words": sa.Text()},
    "results": {
        "device": sa.Text(),
        "model": sa.Text(),
        "kinds": sa.Text(),
        "p50_ms": sa.Float(),
        "ended": _TIME,
        "artifact_sha256": sa.Text(),
        "source_sha256": sa.Text(),
        "setup_sha256": sa.Text(),
        "fingerprint": sa.Text(),
    },
}
_INDEXES = {
    "ix_runs_folder": ("runs", "folder"),
    "ix_runs_kind": ("runs", "kind", "started", "id"),
    "ix_runs_verdict": ("runs", "verdict", "started", "id"),
    "ix_labels_name": ("labels", "axis", "name", "started", "run_id"),
    "ix_results_case_id": ("results", "case_id"),
    "ix_results_build_status": ("results", "build_sha256", "status"),
    "ix_results_setup": ("results", "setup_sha256", "ended", "fingerprint"),
}


def upgrade() -> None:
    for table, columns in _NEW_COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.create_table(
        "details", _run_id(primary_key=True), sa.Column("document", sa.Text, nullable=False)
    )
    labels = op.create_table(
        "labels",
        _run_id(primary_key=True),
        sa.Column("axis", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("started", _TIME, nullable=False),
    )
    op.create_table(
        "retractions",
        sa.Column("id", sa.Integer, primary_key=True),
        _run_id(),
        sa.Column("case_id", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("made", _TIME, nullable=False),
        sa.UniqueConstraint("run_id", "case_id", name="one_retraction_a_case"),
    )
    _fill(labels)
    for name, (table, *indexed) in _INDEXES.items():
        op.create_index(name, table, indexed)
    if op.get_bind().dialect.name == "sqlite":
        op.create_index("ix_runs_words", "runs", ["started", "id", "words"])


def _run_id(*, primary_key: bool = False) -> sa.Column[str]:
    owner = sa.ForeignKey("runs.id", ondelete="CASCADE")
    return sa.Column("run_id", sa.Text, owner, nullable=False, primary_key=primary_key)


def _fill(labels: sa.Table) -> None:
    named: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    statuses: defaultdict[str, set[str]] = defaultdict(set)
    for rows in _batches("results", "run_id"):
        changes = []
        for key, document, run_id in rows:
            result = json.loads(document)
            named[run_id] |= _labels(result)
            statuses[run_id].add(result["status"])
            changes.append({"key": key, **_result_columns(result)})
        _update("results", changes)
    for rows in _batches("runs"):
        changes = []
        for key, document in rows:
            run, names = json.loads(document), sorted(named[key])
            words = [key, run["suite"] or "", run["command"], *(name for _, name in names)]
            columns = {"folder": run["folder"], "verdict": _verdict(run, statuses[key])}
            changes.append({"key": key, "words": " ".join(words).lower(), **columns})
            of_run = {"run_id": key, "started": _time(run["started"])}
            op.bulk_insert(labels, [{"axis": axis, "name": name, **of_run} for axis, name in names])
        _update("runs", changes)


def _labels(result: dict[str, Any]) -> set[tuple[str, str]]:
    case = result["case"]
    build = result["build"]["spec"] if result["build"] else case["build"]
    return {("device", case["device"]), ("model", case["model"]["name"]), ("build", build)}


def _result_columns(result: dict[str, Any]) -> dict[str, object]:
    return {
        "device": result["case"]["device"],
        "model": result["case"]["model"]["name"],
        "kinds": ",".join(sorted({finding["kind"] for finding in result["findings"]})),
        "p50_ms": (result["metrics"]["latency"] or {}).get("p50"),
        "ended": _time(result["ended"]),
        "artifact_sha256": (result["artifact"] or {}).get("sha256"),
        "source_sha256": (result["source"] or {}).get("sha256"),
    }


def _verdict(run: dict[str, Any], statuses: set[str]) -> str:
    if run["ruling"] and run["ended"]:
        return str(run["ruling"])
    if "fail" in statuses:
        return "fail"
    whole = run["ended"] and not run["interrupted"] and "error" not in statuses
    return "pass" if whole and statuses - {"skip"} else "error"


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _batches(name: str, *more: str) -> Iterator[Sequence[Any]]:
    """A table's ids and documents, a few at a time: a year of nights does not fit in memory."""
    table = sa.table(name, *map(sa.column, ("id", "document", *more)))
    query = first = sa.select(table).order_by(table.c.id).limit(_BATCH)
    while rows := op.get_bind().execute(query).all():
        yield rows
        query = first.where(table.c.id > rows[-1].id)


def _update(name: str, changes: list[dict[str, object]]) -> None:
    columns = (sa.column(column, kind) for column, kind in _NEW_COLUMNS[name].items())
    table = sa.table(name, sa.column("id"), *columns)
    op.get_bind().execute(table.update().where(table.c.id == sa.bindparam("key")), changes)
