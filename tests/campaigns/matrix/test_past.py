import pytest

from harness.campaigns.matrix import past
from harness.report.files import report_files
from harness.store.results import Store
from tests.records import lab_fault, record, result, stored


def compared(folder, *nights, baseline=None):
    store = Store()
    records = [stored(store, folder, *cells, kind="matrix") for cells in nights]
    earlier = past.earlier_nights(store, records[-1].run)
    against = None if baseline is None else records[baseline]
    return records, past.compare(records[-1].run, records[-1].results, store, earlier, against)


def test_the_first_night_has_no_baseline(tmp_path):
    _, found = compared(tmp_path, [result("wrong")])
    assert (found.baseline, found.changes) == (None, ())


def test_a_night_of_lab_faults_hides_no_regression(tmp_path):
    records, found = compared(tmp_path, [result()], [lab_fault()], [], [result("wrong")])
    assert found.baseline == records[0].run
    assert [change.kind for change in found.changes] == ["newly-broken"]
    assert found.history == {result().case.id: ("works", "not-run", None)}


def test_a_named_baseline_replaces_the_last_night(tmp_path):
    _, found = compared(tmp_path, [result("wrong")], [result()], [result()], baseline=0)
    assert [change.kind for change in found.changes] == ["fixed"]


def test_another_suites_runs_are_no_baseline(tmp_path):
    stored(Store(), tmp_path, result(), kind="matrix", suite="other")
    assert compared(tmp_path, [result("wrong")])[1].baseline is None


def night(folder, board="works", suite="A", others="works", **fields):
    """Stores a night of a phone and a board, as a matrix ends it."""
    store = Store()
    cells = [result(others), *(result(board, device="board", model=name) for name in "ab")]
    made = stored(store, folder, *cells, kind="matrix", suite_digest=suite, **fields)
    if made.run.ended:
        made = made.finished(
            past.compare(made.run, cells, store, past.earlier_nights(store, made.run))
        )
        store.finish(made)
    return made


SKIP = {"board": "not-applicable"}


@pytest.mark.parametrize(
    ("nights", "verdicts"),
    [
        ([{}, SKIP, SKIP, {}], "pass error error pass"),
        ([{}, SKIP, SKIP | {"suite": "B"}, SKIP | {"suite": "B"}], "pass error pass pass"),
        ([{}, SKIP | {"suite": "B"}, SKIP], "pass pass error"),
        ([SKIP, SKIP], "pass pass"),
        ([{"board": "wrong"}, SKIP], "fail error"),
        ([{}, SKIP | {"others": "wrong"}, SKIP], "pass fail error"),
        ([{}, SKIP | {"ended": None}, SKIP], "pass error error"),
        ([{}, {"board": "not-run"}, SKIP], "pass pass error"),
        ([{"suite": None}, SKIP, SKIP | {"suite": "B"}], "pass error pass"),
    ],
)
def test_a_device_that_is_no_longer_tested_is_no_verdict(tmp_path, nights, verdicts):
    assert [night(tmp_path, **each).verdict for each in nights] == verdicts.split()
    assert [each.verdict for each in Store().runs()] == verdicts.split()[::-1]


def test_a_lapse_outlives_the_last_run_in_which_the_cells_ran(tmp_path):
    first, _ = night(tmp_path), night(tmp_path, **SKIP)
    Store().forget(first.run.id)
    files = report_files(night(tmp_path, **SKIP))
    words = f"Every cell on board was skipped, though 2 ran in run {first.run.id}"
    for name in ("index.html", "summary.md", "summary.json", "junit.xml"):
        assert words in files[name].decode() and b"Nothing changed" not in files[name]
    assert b'errors="1"' in files["junit.xml"]


def test_a_baseline_from_another_machine_shows_a_lapse(tmp_path):
    baseline = record(tmp_path, result(device="board"), kind="matrix")
    now = record(tmp_path, result(), result("not-applicable", device="board"), kind="matrix")
    (lapse,) = past.compare(now.run, now.results, Store(), [], baseline).lapses
    assert (lapse.device, lapse.since) == ("board", baseline.run.id)
