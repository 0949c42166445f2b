from datetime import UTC, datetime, timedelta

import pytest

from harness.core.errors import UsageError
from harness.scheduler.runs.retention import keep_forever, prune, size_limit
from harness.store.folders import RunFolder
from harness.store.results import Store
from tests import records


def test_the_oldest_runs_go_but_not_evidence_failures_or_a_folder_the_user_chose(tmp_path):
    store, began = Store(), datetime.now(UTC)
    names = ["evidence", "chosen", "failed", "old", "recent", "newest"]
    for number, name in enumerate(names):
        folder = tmp_path / ("mine" if name == "chosen" else name)
        result = records.result("wrong" if name == "failed" else "works")
        records.stored(store, folder, result, id=name, started=began + timedelta(seconds=number))
        (own := RunFolder(folder, name)).begin()
        own.write({"log": bytes(1_000_000)})
    keep_forever(["evidence"])
    assert list(prune(store, 3_500_000, pretend=True)) == ["failed", "old"]
    assert list(prune(store, 3_500_000)) == ["failed", "old"]
    assert {path.name for path in tmp_path.iterdir()} == {"evidence", "mine", "recent", "newest"}
    assert {each.run.id for each in store.runs()} == set(names) - {"old"}
    assert list(prune(store, 0)) == ["recent"]


def test_a_limit_that_is_no_size_is_named(monkeypatch):
    monkeypatch.setenv("HARNESS_KEEP", "lots")
    with pytest.raises(UsageError, match="HARNESS_KEEP"):
        size_limit()
