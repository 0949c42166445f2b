import json

import pytest

from tests import toy
from tests.opencl_drivers import driver_env

SMALL = ("--model", "ocr_rec", "--input-shape", "x=1,3,48,32", "--json")
BRIEF = ("--scenario", "steady", "--lanes", "1", "--duration", "0s")


@pytest.fixture
def gpu(tmp_path):
    """Makes `gpu` a device with PoCL, and more variables."""

    def define(**env):
        device = {"transport": "local", "env": {**driver_env("pocl"), **env}}
        (tmp_path / "devices.yaml").write_text(json.dumps({"devices": {"gpu": device}}))
        return "--device", "gpu"

    return define


def kinds(case):
    return [finding["kind"] for finding in case["findings"]]


def test_a_case_says_what_ran_where_and_on_which_driver(in_process, gpu):
    done = in_process("stress", *gpu(), *SMALL, *BRIEF, "--place", "opencl")
    assert done.returncode == 0, done.stderr
    (case,) = json.loads(done.stdout)["cases"]
    assert (case["place_ran"], case["kernels_ran"]) == ("opencl", "opencl-image")
    assert case["checked"] == case["inferences"] > 0
    assert any("operators on opencl-image" in note for note in case["notes"])
    (found,) = case["gpus"]
    assert found["images"] and found["opencl"].startswith("OpenCL ") and found["driver"]
    assert found["name"] in in_process("devices").stdout


def test_a_driver_that_rejects_images_is_blamed_and_the_model_is_not(in_process, gpu, tmp_path):
    device = gpu(POCL_EXTRA_BUILD_FLAGS="-D__write_only=__read_only")
    (tmp_path / "places.yaml").write_text(
        "matrix: {model: ocr_rec, place: [opencl-image, opencl]}\n"
        "adjust: [{shapes: {x: 1x3x48x32}}]\nreruns: 0"
    )
    done = in_process("matrix", *device, "--suite", "places.yaml", "--json", "--out", "run")
    summary = json.loads(done.stdout)
    cpu, image, either = summary["cases"]
    assert done.returncode == 1
    assert (cpu["place"], cpu["status"]) == ("cpu", "pass") and cpu["ended"] <= image["started"]
    assert (image["outcome"], image["place_ran"]) == ("fell-back", "opencl-buffer")
    assert kinds(image) == ["place-fallback", "gpu-compile"]
    assert (either["status"], either["outcome"]) == ("pass", "warning")
    assert "the model is fine, the driver is not" in summary["conclusions"][0]
    assert "fell back (to opencl-buffer)" in (tmp_path / "run/summary.md").read_text()


def test_a_device_that_can_load_no_driver_falls_back_and_fails(in_process, lab):
    done = in_process("stress", "--device", "pixel8", *SMALL, *BRIEF, "--place", "opencl")
    summary = json.loads(done.stdout)
    (case,) = summary["cases"]
    assert (done.returncode, case["place_ran"], case["gpus"]) == (1, "cpu", [])
    assert kinds(case) == ["place-fallback", "gpu-unavailable"]
    assert "static build" in case["findings"][1]["message"]
    assert "pixel8 (emulated): the model is fine" in summary["conclusions"][0]


def test_the_driver_faults_make_a_runtime_fall_back_and_it_recovers(in_process, gpu):
    scenarios = ("--scenario", "no-driver", "--scenario", "no-image-kernels", "--duration", "0s")
    command = ("stress", *gpu(), *SMALL, "--suite", "faults", *scenarios)
    done = in_process(*command, "--place", "opencl")
    assert done.returncode == 0, done.stderr
    for case, place in zip(json.loads(done.stdout)["cases"], ("cpu", "opencl-buffer"), strict=True):
        assert f"fell back to {place} " in case["notes"][0] and "recovered" in case["notes"][0]
        assert (case["kernels_ran"], case["warnings"]) == ("opencl-image", [])
    assert in_process(*command).returncode == 3  # on the CPU they would prove nothing


def test_a_driver_fault_that_changes_nothing_is_no_evidence(in_process, tmp_path):
    flags = (*toy.model(tmp_path), *toy.backend(tmp_path), "--place", "opencl", "--json")
    with (tmp_path / "backend.py").open("a") as backend:
        backend.write("Predictor.place = 'opencl'\n")
    fault = ("--suite", "faults", "--scenario", "no-driver", "--duration", "0s")
    done = in_process("stress", "--device", "local", *flags, *fault)
    (case,) = json.loads(done.stdout)["cases"]
    assert case["inconclusive"] == ["fault"]


def test_a_model_that_fails_on_the_cpu_too_is_not_put_down_to_the_driver(in_process, tmp_path):
    flags = (*toy.model(tmp_path), *toy.backend(tmp_path, "y += 1"), "--place", "opencl")
    done = in_process("stress", "--device", "local", *flags, *BRIEF)
    assert done.returncode == 1
    assert "the CPU fails too" in done.stdout
