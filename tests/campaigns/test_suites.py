"""A suite's models and builds, as its file names them."""

import json

import pytest

from harness.campaigns.naming import told_apart
from harness.config.catalog import load_catalog
from tests import toy
from tests.tiny_models import onnx_file

TRIPLING = "(float[1, 4] x) => (float[1, 4] y) <float c = {3.0}> { y = Mul(x, c) }"
TOY = """(float[1, 4] x) => (float[1, 4] y) <float c = {2.0}, float d = {1.0}> {
    z = Mul(x, c)
    y = Add(z, d)
}"""


@pytest.fixture
def project(tmp_path):
    for name, graph in {"a": TOY, "b": TRIPLING}.items():
        (tmp_path / name).mkdir()
        onnx_file(tmp_path / name, graph, "model.onnx")
    (tmp_path / "suites").mkdir()
    toy.backend(tmp_path)
    return tmp_path


def suite(project, models, build):
    text = f"matrix: {{model: {models}, runtime: '{build}', device: local}}\nreruns: 0"
    (project / "suites" / "grid.yaml").write_text(text)
    return ("matrix", "--suite", project / "suites" / "grid.yaml", "--json")


def test_two_models_of_one_file_name_both_run_from_any_working_folder(project, cli):
    command = suite(project, "[../a/model.onnx, ../b/model.onnx]", "python:../backend.py")
    done = cli(*command, cwd=project / "a")
    assert {case["id"]: case["status"] for case in json.loads(done.stdout)["cases"]} == {
        "local/a/model/python:../backend.py/once": "pass",
        "local/b/model/python:../backend.py/once": "fail",
    }
    assert (done.returncode, cli("repro", "latest", "b/model").returncode) == (1, 1)
    narrowed = json.loads(cli(*command, "--model", "b/model.onnx", "--dry-run").stdout)
    assert [cell["id"] for cell in narrowed["cells"]] == ["local/b/model/python:../backend.py/once"]


@pytest.mark.parametrize(
    ("models", "build", "cure"),
    [
        ("a/model.onnx", "intree", '"../a/model.onnx" in place of "a/model.onnx"'),
        ("ocr_rec", "python:backend.py", '"../backend.py" in place of "backend.py"'),
    ],
)
def test_a_path_that_is_found_only_from_the_working_folder_is_mended(
    project, cli, models, build, cure
):
    done = cli(*suite(project, models, build))
    assert (done.returncode, cure in done.stderr, "grid.yaml" in done.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("a/m.onnx b/n.onnx", "m n"),
        ("a/m.onnx a/../a/m.onnx", "m m"),
        ("a/m.onnx b/m.onnx", "a/m b/m"),
        ("a/m.onnx a/m.tflite", "m.onnx m.tflite"),
        ("a/v/m.onnx b/v/m.onnx", "a/v/m b/v/m"),
        ("ocr_rec a/ocr_rec.onnx", "ocr_rec ocr_rec.onnx"),
    ],
)
def test_a_name_grows_only_as_far_as_it_must(tmp_path, monkeypatch, given, names):
    monkeypatch.chdir(tmp_path)
    for path in (tmp_path / each for each in given.split() if "/" in each):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    models = [load_catalog().model(each) for each in given.split()]
    assert [model.name for model in told_apart(models)] == names.split()
