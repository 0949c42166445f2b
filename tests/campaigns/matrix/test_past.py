from harness.campaigns.matrix import past
from harness.store.results import Store
from tests.records import lab_fault, result, stored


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
