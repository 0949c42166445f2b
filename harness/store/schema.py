"""The tables. A row holds its whole object as JSON; the other columns exist to be searched.

A change here needs a new file in `migrations/versions`, and its name in `REVISION`.
"""

import sqlalchemy as sa

REVISION = "0002"

metadata = sa.MetaData()


def _run_id(*, primary_key: bool = False) -> sa.Column[str]:
    owner = sa.ForeignKey("runs.id", ondelete="CASCADE")
    return sa.Column("run_id", sa.Text, owner, nullable=False, primary_key=primary_key)


runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("suite", sa.Text),
    sa.Column("started", sa.DateTime(timezone=True), nullable=False, index=True),
    sa.Column("document", sa.Text, nullable=False),
    sa.Column("folder", sa.Text, index=True),
    sa.Column("verdict", sa.Text),
    sa.Column("words", sa.Text),  # what a search looks in, in lower case
    sa.Index("ix_runs_kind", "kind", "started", "id"),
    sa.Index("ix_runs_verdict", "verdict", "started", "id"),
    # So that a search need read no document. PostgreSQL's indexes take no long text.
    sa.Index("ix_runs_words", "started", "id", "words").ddl_if(dialect="sqlite"),
)

# Apart from `runs`, since a list of runs needs none of it and a sign-off's may be megabytes.
details = sa.Table(
    "details",
    metadata,
    _run_id(primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
)

# The devices, models and builds that each run has results for, or as a sign-off judged.
labels = sa.Table(
    "labels",
    metadata,
    _run_id(primary_key=True),
    sa.Column("axis", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("started", sa.DateTime(timezone=True), nullable=False),  # the run's
    sa.Index("ix_labels_name", "axis", "name", "started", "run_id"),
)

results = sa.Table(
    "results",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _run_id(),
    sa.Column("case_id", sa.Text, nullable=False, index=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("emulated", sa.Boolean, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("build_sha256", sa.Text, index=True),
    sa.Column("document", sa.Text, nullable=False),
    sa.Column("device", sa.Text),
    sa.Column("model", sa.Text),
    sa.Column("kinds", sa.Text),  # of its findings: sorted, with commas between
    sa.Column("p50_ms", sa.Float),
    sa.Column("ended", sa.DateTime(timezone=True)),
    sa.Column("artifact_sha256", sa.Text),
    sa.Column("source_sha256", sa.Text),
    sa.Column("setup_sha256", sa.Text),  # NULL, as the next is, for a result with no fingerprint
    sa.Column("fingerprint", sa.Text),
    sa.UniqueConstraint("run_id", "case_id", name="one_result_a_case"),
    sa.Index("ix_results_build_status", "build_sha256", "status"),
    sa.Index("ix_results_setup", "setup_sha256", "ended", "fingerprint"),
)

retractions = sa.Table(
    "retractions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _run_id(),
    sa.Column("case_id", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("made", sa.DateTime(timezone=True), nullable=False),
    sa.UniqueConstraint("run_id", "case_id", name="one_retraction_a_case"),
)
