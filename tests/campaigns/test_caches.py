import json
import shlex

import numpy as np
import onnx
import pytest

from harness.formats import inspect_file
from harness.report.commands import repeat
from harness.store import journal
from tests.opencl_drivers import driver_env
from tests.tiny_models import onnx_file


def product(folder, size=64):
    """The flags of a model that is one square matrix."""
    path = onnx_file(folder, f"(float[1, {size}] x) => (float[1, {size}] y) {{ y = MatMul(x, w) }}")
    model = onnx.load(path)
    weights = np.random.default_rng(0).standard_normal((size, size), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    return "--model", path


def only_case(done):
    (case,) = json.loads(done.stdout)["cases"]
    return case


def refusal(done):
    """The message of a cache that was refused, and then rebuilt to good effect."""
    case = only_case(done)
    (finding,) = case["findings"]
    assert (done.returncode, finding["kind"]) == (1, "cache-mismatch")
    assert case["cache_state"] == "rebuilt" and case["checked"] > 0 == case["wrong"]
    assert "answered correctly from the new one" in finding["message"]
    return finding["message"]


def test_a_cache_from_the_host_serves_its_board_and_no_other_chip(in_process, lab, tmp_path):
    model = product(tmp_path)
    built = in_process("cache", "build", *model, "--device", "arm64-board", "--output", "m.hcc")
    assert built.returncode == 0, built.stderr
    assert (tmp_path / "m.nb").is_file()
    content = (tmp_path / "m.hcc").read_bytes()

    verify = ("cache", "verify", "m.hcc", *model, "--json", "--device")
    done = in_process(*verify, "arm64-board")
    assert (done.returncode, only_case(done)["cache_state"]) == (0, "used"), done.stderr
    message = refusal(in_process(*verify, "small-board"))
    assert "emulated,a76" in message and "emulated,small" in message
    assert (tmp_path / "m.hcc").read_bytes() == content


def test_target_soc_overrides_the_detected_one(in_process, tmp_path):
    model = product(tmp_path)
    assert in_process("cache", "build", *model, "--target-soc", "acme 9").returncode == 0
    verify = ("cache", "verify", "model.hcc", *model, "--device", "local", "--json")
    assert in_process(*verify, "--target-soc", "acme 9").returncode == 0
    assert "acme 9" in refusal(in_process(*verify))


def test_a_soc_that_is_not_known_gets_a_default_and_a_warning(in_process, tmp_path):
    done = in_process("cache", "build", *product(tmp_path), "--target-abi", "riscv64")
    assert done.returncode == 0
    assert '"generic"' in done.stderr and "--target-soc" in done.stderr


def test_a_model_of_the_user_s_is_not_overwritten(in_process, tmp_path):
    (tmp_path / "model.nb").write_text("precious")
    done = in_process("cache", "build", *product(tmp_path))
    assert (done.returncode, (tmp_path / "model.nb").read_text()) == (2, "precious")
    assert "another --output" in done.stderr


def test_a_damaged_cache_is_refused_and_rebuilt(in_process, tmp_path):
    model = product(tmp_path)
    in_process("cache", "build", *model)
    cache = tmp_path / "model.hcc"
    cache.write_bytes(cache.read_bytes()[:-100])
    done = in_process("cache", "verify", cache, *model, "--device", "local", "--json")
    assert "damaged" in refusal(done)


def test_a_device_that_cannot_prepare_a_model_runs_it_from_the_host_s_cache(in_process, tmp_path):
    small = {"transport": "local", "launcher": ["sh", "-c", 'ulimit -d 12000; exec "$@"', "sh"]}
    (tmp_path / "devices.yaml").write_text(json.dumps({"devices": {"small": small}}))
    target = (*product(tmp_path, 2048), "--device", "small", "--json")
    alone = in_process("stress", *target, "--scenario", "churn", "--duration", "0s")
    assert [finding["kind"] for finding in only_case(alone)["findings"]] == ["out-of-memory"]
    done = in_process("cache", "verify", *target)
    assert (done.returncode, only_case(done)["cache_state"]) == (0, "used"), done.stderr


def test_several_processes_build_one_cache_at_once(in_process, tmp_path):
    storm = ("--scenario", "load-storm", "--duration", "0.3s", "--cache", "own", "--json")
    done = in_process("stress", "--device", "local", *product(tmp_path, 512), *storm)
    case = only_case(done)
    assert (done.returncode, case["cache_state"], case["warnings"]) == (0, "built", [])


def test_a_device_with_the_driver_makes_an_opencl_cache(in_process, tmp_path):
    devices = {
        name: {"transport": "local", "env": driver_env(name)} for name in ("pocl", "rusticl")
    }
    (tmp_path / "devices.yaml").write_text(json.dumps({"devices": devices}))
    graph = """(float[1, 2, 8, 8] x) => (float[1, 2, 8, 8] y)
        <float[2, 2, 1, 1] w = {1, 2, 3, 4}> { y = Conv(x, w) }"""
    target = ("--model", onnx_file(tmp_path, graph), "--place", "opencl-buffer")
    assert in_process("cache", "build", *target, "--on", "pocl").returncode == 0
    assert "opencl" in inspect_file(tmp_path / "model.hcc").details["entries"]
    assert in_process("cache", "verify", "model.hcc", *target, "--device", "pocl").returncode == 0


def test_a_matrix_has_a_grid_of_made_on_by_used_on(in_process, lab, tmp_path):
    (tmp_path / "caches.yaml").write_text(
        f"matrix: {{model: '{product(tmp_path)[1]}', cache: [host, each]}}\nreruns: 0\n"
        "expect: [{cache: other, kinds: cache-mismatch, reason: another chip}]"
    )
    devices = ("--device", "local", "--device", "small-board")
    done = in_process("matrix", "--suite", "caches.yaml", *devices, "--json", "--out", "run")
    assert done.returncode == 0, done.stderr
    cells = json.loads(done.stdout)["cases"]
    assert {(cell["cache"], cell["device"]): cell["cache_state"] for cell in cells} == {
        **{("own", device): "built" for device in ("local", "small-board")},
        **{("host", device): "used" for device in ("local", "small-board")},
        ("local", "local"): "used",
        ("local", "small-board"): "rebuilt",
        ("small-board", "local"): "rebuilt",
        ("small-board", "small-board"): "used",
    }
    assert {cell["status"] for cell in cells} == {"pass", "xfail"}
    assert "| small-board (emulated) | ⊘ refused" in (tmp_path / "run/summary.md").read_text()

    record = journal.read(tmp_path / "run")
    foreign = next(result for result in record.results if result.status == "xfail")
    command = repeat(record.run, foreign)
    assert in_process(*shlex.split(command)[1:]).returncode == 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("build", "--target-abi", "arm64"), "arm64-v8a"),
        (("build", "--output", "nowhere/m.hcc"), "cannot write"),
        (("build", "--max-memory", "lots"), "not a size"),
        (("build", "--build", "intree@0.3"), "cannot make a compiled cache"),
        (("build", "--target-abi", "riscv64", "--on", "local"), "cannot make a cache for riscv64"),
        (("verify", "absent.hcc", "--device", "local"), "there is no cache"),
    ],
)
def test_wrong_usage_is_named(in_process, tmp_path, flags, words):
    done = in_process("cache", *flags, *product(tmp_path))
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize("mine", [["model.hcc"], ["model.nb"], ["model.nb", "model.hcc"]])
def test_building_replaces_its_own_files_and_none_of_the_users(in_process, tmp_path, mine):
    build = ("cache", "build", "--device", "local")
    assert in_process(*build, *product(tmp_path, 8)).returncode == 0
    for name in mine:
        (tmp_path / name).write_text("mine")
    done = in_process(*build, *product(tmp_path))
    assert (done.returncode, mine[0] in done.stderr) == (2, True)
    assert {(tmp_path / name).read_text() for name in mine} == {"mine"}
    for name in mine:
        (tmp_path / name).unlink()
    assert in_process(*build, *product(tmp_path)).returncode == 0
