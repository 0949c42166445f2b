"""Real Paddle-Lite releases, on a corner of the shipped suite."""

import json
from itertools import product

from harness.campaigns.matrix.run import CellFilter, matrix
from harness.campaigns.session import Settings
from tests.adapters.running import kinds, passed_checked, run
from tests.ppocr_catalog import write_catalog

INT8 = ",precision=int8-weights"


def cell(model, runtime, options=""):
    return f"local/{model}/paddlelite@{runtime}/once{options}"


def results_of(folder, cells, *, models=(), catalog=None):
    selection = CellFilter(suite="paddlelite", models=models, cells=list(cells))
    record = matrix(selection, Settings(out=folder / "run", catalog=catalog))
    return {result.case.id: result for result in record.results}


def test_two_releases_mix_in_float32_and_answer_wrongly_with_int8_weights(tmp_path):
    expected = {}
    for converter, runtime in product(("2.12", "2.14rc0"), repeat=2):
        mixed = "" if converter == runtime else f",converter=paddlelite@{converter}"
        expected[cell("shufflenet_v2", runtime, mixed)] = "warning" if mixed else "works"
        expected[cell("shufflenet_v2", runtime, mixed + INT8)] = "wrong"
    assert {id: r.outcome for id, r in results_of(tmp_path, expected).items()} == expected


def test_a_converters_abort_is_a_cells_result(tmp_path):
    suite = tmp_path / "suite.yaml"
    suite.write_text(
        "matrix: {model: ocr_rec, runtime: paddlelite@2.14rc0, device: local,"
        " flags: [--valid_targets=host, --valid_targets=abacus]}"
    )
    record = matrix(CellFilter(suite=suite), Settings(out=tmp_path / "run"))
    outcomes = [(result.outcome, result.failed_stage) for result in record.results]
    assert outcomes == [("refused", "convert"), ("crashed", "convert")]


def test_recognitions_nan_is_flagged_and_detections_rounding_is_not(tmp_path):
    rec, det = cell("ppocr_v4_rec", "2.14rc0", INT8), cell("ppocr_v4_det", "2.14rc0", INT8)
    catalog = write_catalog(tmp_path / "catalog.yaml")
    entries = json.loads(catalog.read_text())
    for name, shape in {"rec": [1, 3, 48, 96], "det": [1, 3, 160, 224]}.items():
        entries["models"][f"ppocr_v4_{name}"]["shapes"] = {"x": shape}
    catalog.write_text(json.dumps(entries))
    results = results_of(
        tmp_path,
        [rec, det],
        models=["ppocr_v4_rec", "ppocr_v4_det"],
        catalog=catalog,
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
