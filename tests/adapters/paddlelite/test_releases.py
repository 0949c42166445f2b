"""Real Paddle-Lite releases, on a corner of the shipped suite."""

import json

from harness.campaigns.conduct import Settings
from harness.campaigns.matrix.run import Selection, matrix
from tests.adapters.running import kinds, passed_checked, run
from tests.ppocr_catalog import write_catalog

INT8 = ",precision=int8-weights"


def cell(model, runtime, options=""):
    return f"local/{model}/paddlelite@{runtime}/once{options}"


def results_of(folder, cells, *, models=(), catalog=None):
    selection = Selection(suite="paddlelite", models=models, cells=list(cells))
    record, _ = matrix(selection, Settings(out=folder / "run", catalog=catalog))
    return {result.case.id: result for result in record.results}


def test_each_way_in_which_a_release_fails_is_a_cells_result(tmp_path):
    newest = ",converter=paddlelite@2.14rc0"
    expected = {
        cell("shufflenet_v2", "2.14rc0"): ("pass", "works", None),
        cell("shufflenet_v2", "2.14rc0", INT8): ("fail", "wrong", "compare"),
        cell("shufflenet_v2", "2.13rc0"): ("fail", "crashed", "convert"),
        cell("shufflenet_v2", "2.13rc0", newest): ("fail", "crashed", "run"),
        cell("shufflenet_v2", "2.11"): ("xfail", "refused", "convert"),
        cell("shufflenet_v2", "2.11", newest): ("xfail", "crashed", "load"),
    }
    results = results_of(tmp_path, expected)
    assert {id: (r.status, r.outcome, r.failed_stage) for id, r in results.items()} == expected
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["verdict"] == "fail"


def test_recognitions_nan_is_flagged_and_detections_rounding_is_not(tmp_path):
    rec, det = cell("ppocr_v4_rec", "2.14rc0", INT8), cell("ppocr_v4_det", "2.14rc0", INT8)
    results = results_of(
        tmp_path,
        [rec, det],
        models=["ppocr_v4_rec", "ppocr_v4_det"],
        catalog=write_catalog(tmp_path / "catalog.yaml"),
    )
    assert kinds(results[rec]) == {"wrong-output"}
    assert "NaN" in results[rec].findings[0].message
    assert passed_checked(results[det])
    assert results[det].accuracy.max_error > 0.5


def test_lanes_are_processes_and_every_output_is_checked(tmp_path):
    steady, clones = run(
        tmp_path, "paddlelite@2.14rc0", model="ocr_rec", scenarios=("steady", "clones")
    )
    assert passed_checked(steady)
    assert steady.metrics.process_starts == 2
    assert clones.status == "skip"
