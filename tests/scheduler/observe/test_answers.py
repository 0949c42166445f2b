"""What a case's answers are held to, from the command's flags to its verdict."""

import numpy as np
import pytest

import harness
from harness.config.catalog import load_catalog
from harness.core.model import Model
from harness.core.result import Result
from harness.models.sources import source
from tests import toy
from tests.models.shipped import shipped_nb
from tests.tiny_models import onnx_file

CLASSES = 4


def stress(folder, entry, scenario, build, **options):
    (folder / "catalog.yaml").write_text(f"models: {{m: {{{entry}}}}}")
    harness.stress(
        device="local",
        model="m",
        catalog=folder / "catalog.yaml",
        build=build,
        scenario=scenario,
        duration=0.1,
        out=folder / "out",
        **options,
    )
    lines = (folder / "out" / "results.jsonl").read_text().splitlines()
    return [Result.model_validate_json(line) for line in lines]


def accuracy(folder, labels, defect="", entry=""):
    """The toy model is a classifier here: sample n is of class n % 4, and has two sizes."""
    toy.model(folder)
    (data := folder / "data").mkdir()
    for n in range(len(labels)):
        np.save(
            data / f"{n}.npy", np.eye(CLASSES + n // 30, dtype="f")[None, n % CLASSES] * (n + 1)
        )
    (data / "val.txt").write_text("".join(f"{n}.npy {it}\n" for n, it in enumerate(labels)))
    entry = f"source: toy.onnx, task: classification, samples: [data], {entry}"
    (result,) = stress(folder, entry, "accuracy", toy.backend(folder, defect)[1])
    return result


TRUE = [n % CLASSES for n in range(40)]


def test_accuracy_is_counted_in_batches_and_only_readings_are_kept(tmp_path):
    result = accuracy(tmp_path, [1, *TRUE[1:]])
    assert (result.status, result.golden_kind) == ("pass", "independent")
    assert (result.labelled.score, result.labelled.golden_score) == (39 / 40, 39 / 40)
    assert (result.metrics.inferences, result.metrics.loads) == (40, 2)
    assert (result.readings[0].expected, result.readings[0].got) == ("class 1", "class 0")
    assert not list((tmp_path / "out").rglob("*.npy"))


def test_a_device_below_its_golden_fails_with_the_samples_that_changed(tmp_path):
    result = accuracy(tmp_path, TRUE, "if y.max() > 70: y = -y")
    assert (result.outcome, result.findings[0].kind) == ("wrong", "low-accuracy")
    assert result.labelled.changed == 6
    assert [each.sample for each in result.readings[:6]] == [f"{n}.npy" for n in range(34, 40)]
    assert result.readings[0].golden == "class 2" != result.readings[0].got


def test_a_classifier_that_gets_every_label_wrong_fails(tmp_path):
    result = accuracy(tmp_path, TRUE[1:5])
    assert (result.status, result.labelled.score) == ("fail", 0)
    assert "`pixels`" in result.findings[0].advice


def test_a_crash_in_a_later_batch_is_the_cases_finding(tmp_path):
    result = accuracy(tmp_path, TRUE, "if y.size > 4: os.abort()")
    assert (result.outcome, result.labelled) == ("crashed", None)


@pytest.mark.parametrize(
    ("operator", "status", "kind"),
    [("Add", "pass", "independent"), ("Mul", "fail", "independent"), (None, "pass", "self")],
)
def test_a_shipped_file_is_judged_against_its_source(tmp_path, operator, status, kind):
    shipped = shipped_nb(Model(name="m", exports={"default": onnx_file(tmp_path)}))
    exports = f"shipped: {shipped}"
    if operator:
        graph = f"(float[1, n] x) => (float[1, n] y) {{ y = {operator}(x, x) }}"
        exports += f", source: {onnx_file(tmp_path, graph, 'source.onnx')}"
    (result,) = stress(tmp_path, f"exports: {{{exports}}}", "steady", "intree", export="shipped")
    assert (result.status, result.golden_kind) == (status, kind)


def test_a_quantised_file_that_is_wrong_when_quiet_fails(tmp_path):
    graph = """(float[1, 16] x) => (float[1, 16] y) <float step = {0.125}, int8 zero = {0}> {
        q = QuantizeLinear(x, step, zero)
        y = DequantizeLinear(q, step, zero)
    }"""
    defect = "y = (inputs['x'] * 8).round().clip(-12, 12) / 8"
    build = toy.backend(tmp_path, defect)[1]
    (result,) = stress(tmp_path, f"source: {onnx_file(tmp_path, graph)}", "steady", build)
    assert (result.outcome, result.artifact.precision) == ("wrong", "int8")
    assert "rounding in this model explains" in result.findings[0].message


def test_a_shipped_int8_file_is_held_to_the_tasks_measure(tmp_path):
    model = load_catalog(None).model("ocr_rec")
    exports = f"shipped: {shipped_nb(model, 'int8-weights')}, source: {source(model).path}"
    entry = f"exports: {{{exports}}}, task: text"
    (result,) = stress(tmp_path, entry, "steady", "intree", export="shipped")
    assert (result.status, result.golden_kind) == ("pass", "independent")
    assert (result.accuracy.measure, result.artifact.precision) == ("decoded text", "int8-weights")
