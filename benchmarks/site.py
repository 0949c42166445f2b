"""Whether the site's lists stay quick as the store grows: 10,000 runs against 100.

Run: python -m benchmarks.site

The runs are made up, with three cases each. The lab's own tables are left out: they cost the same
with any store, and would flatter the ratios.
"""

import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from harness.core.run import Run
from harness.report.site.server import create_app
from harness.store import schema
from harness.store.results import Store
from tests.records import record, result

SMALL, LARGE = 100, 10_000
ROUNDS = 30
PAGES = (
    "/",
    "/?device=phone-1",
    "/?kind=matrix",
    "/?verdict=fail",
    "/?device=phone-1&model=model-2",
    "/?search=phone-1",
    "/?device=retired",  # only the oldest run has it
    "/?search=retired",
    "/?device=phone-1&verdict=error",  # no run has that verdict
    "/?device=phone-1&search=phone-0",  # the worst case: half fit each filter, and none both
)


def filled(folder: Path, runs: int) -> Store:
    """A hundred runs, and then copies of them with other ids and later times."""
    store = Store(f"sqlite:///{folder}/{runs}.db")
    for n in range(SMALL):
        device = f"phone-{n % 2}" if n else "retired"
        cases = [
            result("works" if n % 3 else "wrong", device=device, model=f"model-{model}")
            for model in range(3)
        ]
        store.take_in(record(folder, *cases, kind=("matrix", "stress", "stress")[n // 3 % 3]))
    with store.database.transaction() as connection:
        tables = (schema.runs, schema.labels, schema.results)
        rows = {table: connection.execute(sa.select(table)).mappings().all() for table in tables}
        retired = rows[schema.runs][0]["id"]
        for copy in range(1, 1 + (runs - SMALL) // (SMALL - 1)):
            for table, found in rows.items():
                kept = (dict(row) for row in found if retired not in row.values())
                connection.execute(table.insert(), [_copied(row, copy) for row in kept])
    return store


def _copied(row: dict, copy: int) -> dict:
    later = timedelta(days=copy * 3 * SMALL)
    if "started" in row:
        row["started"] += later
    if "run_id" in row:
        return {key: it for key, it in row.items() if key != "id"} | {
            "run_id": f"{row['run_id']}-{copy}"
        }
    run = Run.model_validate_json(row["document"])
    run = run.but(id=f"{run.id}-{copy}", started=run.started + later)
    return row | {"id": run.id, "document": run.model_dump_json()}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stores = [filled(Path(scratch), runs) for runs in (SMALL, LARGE)]
        clients = [create_app(it, it.record, dict, True).test_client() for it in stores]
        print(
            f"CPU ms, the median of {ROUNDS}, with {len(stores[1].runs()):,} runs against {SMALL}"
        )
        print(f"{'page':34}{'few':>8}{'many':>8}{'ratio':>8}")
        for page in PAGES:
            times: tuple[list[float], ...] = ([], [])
            for _ in range(ROUNDS):
                for client, seen in zip(clients, times, strict=True):
                    began = time.process_time()
                    assert client.get(page).status_code == 200
                    seen.append(1000 * (time.process_time() - began))
            few, many = map(statistics.median, times)
            print(f"{page:34}{few:8.1f}{many:8.1f}{many / few:8.2f}")


if __name__ == "__main__":
    main()
