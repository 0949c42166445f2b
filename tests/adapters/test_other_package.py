"""A runtime, a format and a place come from another package, with no change to the harness."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness.adapters.base import Adapter
from harness.core.build import USUAL_PLACES, Place
from harness.core.errors import UsageError
from harness.core.model import Format
from harness.formats import file_formats

CATALOG = """
models:
  line:
    source: model
    samples: [{input: x1.npy, goldens: [y1.npy]}, {input: x2.npy, goldens: [y2.npy]}]
"""
SUITE = "duration: 0.2s\nscenarios: [{name: steady, lanes: 2}]"
STRESS = ("stress", "--device", "local", "--model", "line", "--suite", "quick.yaml", "--out", "out")


@pytest.fixture
def harness(tmp_path, monkeypatch, in_process):
    monkeypatch.syspath_prepend(Path(__file__).with_name("other_package"))
    file_formats.cache_clear()
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "m.slope").write_text("SLOPE 64 Affine")
    (tmp_path / "model" / "m.gains").write_text("2.1 1")
    for n in (1, 2):
        x = np.linspace(-9, 9 * n, 64, dtype="float32")[None]
        np.save(tmp_path / f"x{n}.npy", x)
        np.save(tmp_path / f"y{n}.npy", 2.1 * x + 1)
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    (tmp_path / "quick.yaml").write_text(SUITE)
    yield in_process
    file_formats.cache_clear()


def cases(folder):
    return json.loads((folder / "out" / "summary.json").read_text())["cases"]


def test_inspect_reads_its_format_and_asks_it_what_it_lacks(harness, tmp_path):
    found = json.loads(harness("inspect", "model", "--against", "slope", "--json").stdout)
    assert (found["format"], found["inputs"][0]["shape"], found["lacks"]) == ("slope", [1, 64], [])
    (tmp_path / "model" / "m.slope").write_text("SLOPE 64 Cubic")
    done = harness("inspect", "model", "--against", "slope")
    assert (done.returncode, "operator Cubic" in done.stdout) == (1, True)


def test_its_format_picks_it_and_its_place_is_judged_as_float16(harness, tmp_path):
    assert harness(*STRESS, "--place", "npu").returncode == 0
    (case,) = cases(tmp_path)
    assert (case["id"], case["kernels_ran"]) == ("local/line/slope/steady,place=npu", "npu-v2")
    page = (tmp_path / "out" / "index.html").read_text()
    assert "float16" in page
    assert "npu" in page


def test_its_second_file_is_part_of_the_model(harness, tmp_path):
    (tmp_path / "model" / "m.gains").write_text("2.2 1")
    done = harness(*STRESS, "--build", "slope")
    assert (done.returncode, "wrong-output" in done.stdout) == (1, True)
    (tmp_path / "model" / "m.gains").unlink()
    done = harness(*STRESS, "--build", "slope")
    assert (done.returncode, "m.gains" in done.stderr) == (2, True)


def test_a_matrix_crosses_its_versions_and_places(harness, tmp_path):
    axes = "{model: line, runtime: [slope@1.0, slope@no-driver, onnxruntime], place: [cpu, npu]}"
    (tmp_path / "m.yaml").write_text(f"matrix: {axes}")
    done = harness("matrix", "--suite", "m.yaml", "--device", "local", "--out", "out")
    assert done.returncode == 1
    assert {
        (it["id"].split("/")[2], "npu" in it["id"]): it["outcome"] for it in cases(tmp_path)
    } == {
        ("slope@1.0", False): "works",
        ("slope@1.0", True): "works",
        ("slope@no-driver", False): "works",
        ("slope@no-driver", True): "fell-back",
        ("onnxruntime", False): "not-applicable",
        ("onnxruntime", True): "not-applicable",
    }
    assert "npu" in (tmp_path / "out" / "index.html").read_text()


@pytest.mark.parametrize(("build", "status"), [("slope", 0), ("slope@no-driver", 1)])
def test_sign_off_holds_it_to_its_place(harness, tmp_path, build, status):
    policy = "devices: [local]\nsuites: [quick.yaml]\nmodels: [{name: line, place: npu}]"
    (tmp_path / "policy.yaml").write_text(policy)
    done = harness("signoff", "--build", build, "--policy", "policy.yaml", "--out", "out")
    assert done.returncode == status, done.stdout + done.stderr


def test_the_usual_places_and_formats_can_be_listed_and_named_as_in_the_first_release():
    assert (set(Place), Format.ONNX.value) == (set(USUAL_PLACES), "onnx")
    assert tuple(Format) == ("onnx", "pdmodel", "paddle-json", "artifact")
    assert Place("opencl-half").traits.precision == "fp16"


def test_an_adapter_with_the_old_method_for_opencl_is_told_the_upgrade_step():
    with pytest.raises(UsageError, match=r"Old defines opencl_worker.*Rename it to worker_for"):
        type("Old", (Adapter,), {"opencl_worker": lambda self, device, facts: None})
