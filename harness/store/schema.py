"""The tables. A row holds its whole object as JSON; the other columns exist to be searched.

A change here needs a new file in `migrations/versions`, and its name in `REVISION`.
"""

import sqlalchemy as sa

REVISION = "0001"

metadata = sa.MetaData()

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("suite", sa.Text),
    sa.Column("started", sa.DateTime(timezone=True), nullable=False, index=True),
    sa.Column("document", sa.Text, nullable=False),
)

results = sa.Table(
    "results",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    sa.Column("case_id", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("emulated", sa.Boolean, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("build_sha256", sa.Text, index=True),
    sa.Column("document", sa.Text, nullable=False),
    sa.UniqueConstraint("run_id", "case_id", name="one_result_a_case"),
)
