import math
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from harness.core.details import Investigation
from harness.core.errors import LabError, UsageError
from harness.store import journal, schema
from harness.store.results import Store
from tests.records import HOSTILE, metrics, record, result, run, stored


@pytest.fixture
def store():
    store = Store()
    yield store
    store.close()


def test_a_run_comes_back_as_it_went_in(store, tmp_path):
    odd = result("wrong", warnings=[HOSTILE, "模型\u2028"], metrics=metrics(max_error=math.inf))
    record = stored(store, tmp_path, odd, result(device="board"))
    assert Store().record(record.run.id) == record
    assert journal.read(tmp_path) == record


def test_a_case_is_recorded_once_however_many_try(store, tmp_path):
    record = stored(store, tmp_path)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: store.add(record.run.id, result()), range(8)))
    assert answers.count(True) == 1
    assert not store.add(record.run.id, result("wrong"))
    assert store.record("latest").results == store.record(str(tmp_path)).results == (result(),)


def test_processes_that_create_the_database_together_all_write_to_it(tmp_path):
    script = """if True:
        import sys
        from harness.store.results import Store
        from tests.records import result, stored
        print(flush=True), input()
        stored(Store(), sys.argv[1], *(result(repeat=n) for n in range(10)), id=sys.argv[1])
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path / name], **pipes) for name in "ab"
    ]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor(len(writers)) as pool:
        list(pool.map(lambda writer: writer.communicate(b"\n"), writers))
    assert [writer.returncode for writer in writers] == [0, 0]
    assert [listing.counts["pass"] for listing in Store().runs()] == [10, 10]


def test_a_run_is_named_by_a_unique_prefix(store, tmp_path):
    for name in ("abc", "abcd", "a_x"):
        stored(store, tmp_path / name, id=name)
    assert [store.record(name).run.id for name in ("abc", "a_", "latest")] == ["abc", "a_x", "a_x"]
    with pytest.raises(UsageError, match="several runs"):
        store.record("ab")
    with pytest.raises(UsageError, match='no run "zz"'):
        store.record("zz")


def test_a_moved_folder_of_a_killed_run_still_opens(store, tmp_path):
    stored(store, tmp_path / "run", result(), ended=None)
    with (tmp_path / "run" / journal.RESULTS_FILE).open("a") as file:
        file.write('{"outcome": "wor')
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    record = journal.read(moved)
    assert (record.run.folder, record.results, record.verdict) == (moved, (result(),), "error")


def test_a_reused_folder_holds_only_its_new_run(store, tmp_path):
    stored(store, tmp_path, result("wrong"))
    second = stored(store, tmp_path, result(device="board"))
    assert journal.read(tmp_path) == second


def test_a_reopened_run_takes_the_cases_that_did_not_run(store, tmp_path):
    record = stored(store, tmp_path, result(), result("not-run", device="board"))
    assert store.reopen(record.run.id).results == (result(),)
    assert store.add(record.run.id, result(device="board"))
    assert journal.read(tmp_path).results == (result(), result(device="board"))


def test_a_forgotten_run_takes_its_results_with_it(store, tmp_path):
    record = stored(store, tmp_path, result())
    store.forget(record.run.id)
    assert (store.runs(), store.briefs(record.run.id)) == ([], {})


def test_the_migrations_give_the_schema(store, home):
    with sa.create_engine(f"sqlite:///{home}/results.db").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_of_a_newer_harness_is_refused(store, home):
    with sqlite3.connect(home / "results.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UsageError, match="newer harness"):
        Store()


def test_a_file_that_is_no_database_is_a_lab_error(home):
    (home / "results.db").write_text("no database" * 100)
    with pytest.raises(LabError, match=r"results\.db: file is not a database"):
        Store()


def test_a_full_database_is_a_lab_error_and_keeps_earlier_results(store, tmp_path):
    record = stored(store, tmp_path, result())

    def cap(connection, _record):
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size

    sa.event.listen(sa.Engine, "connect", cap)
    try:
        with pytest.raises(LabError, match="disk is full") as raised:
            Store().add(record.run.id, result(device="board", warnings=["x" * 100_000]))
    finally:
        sa.event.remove(sa.Engine, "connect", cap)
    assert raised.value.kind == "disk-full"
    assert store.record("latest") == record


def test_a_full_disk_under_the_runs_folder_is_a_lab_error(store, tmp_path):
    it = run(tmp_path)
    store.save_run(it)
    (tmp_path / journal.RESULTS_FILE).unlink()
    (tmp_path / journal.RESULTS_FILE).symlink_to("/dev/full")
    with pytest.raises(LabError, match="No space left") as raised:
        store.add(it.id, result())
    assert raised.value.kind == "disk-full"


def test_a_finished_record_comes_back_whole_and_in_its_order(store, tmp_path):
    made = stored(store, tmp_path, result(device="b"), result(device="a"), ended=None)
    made = made.but(results=made.results[::-1]).finished(Investigation(failure="hang"), ["So."])
    store.finish(made)
    assert store.record("latest") == journal.read(tmp_path) == made
    assert stored(store, tmp_path, result()) == journal.read(tmp_path)  # no details of another's


def test_a_run_is_taken_in_from_its_folder_and_found_where_it_moves(store, tmp_path):
    made = record(tmp_path / "a", result("wrong")).finished(Investigation(failure="hang"))
    store.take_in(made)
    assert store.record("latest") == made and not made.run.folder.exists()
    store.move(made.run.id, tmp_path / "b")
    found = store.runs(folder=tmp_path / "b", verdict="fail", device="phone")
    assert [each.run.id for each in found] == [made.run.id]


def test_a_released_database_gains_what_a_new_one_would_have(tmp_path, home):
    with tarfile.open(Path(__file__).parents[1] / "released/0.1.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    old, new = Store(f"sqlite:///{tmp_path}/home/results.db"), Store()
    for each in reversed(old.runs()):
        new.take_in(old.record(each.run))

    def rows(store, table):
        columns = [each for each in table.c if each.name not in ("id", "document", "words")]
        with store.database.transaction() as connection:
            return sorted(connection.execute(sa.select(*columns)), key=str)

    for table in (schema.runs, schema.results, schema.labels):
        assert rows(old, table) == rows(new, table) != []
    assert old.runs(search="LOCAL matrix") == new.runs(search="LOCAL matrix") != []
