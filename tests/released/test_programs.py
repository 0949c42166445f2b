import json
import platform
import runpy
import shutil
from pathlib import Path

import pytest

from harness.core.toolchain import compile_program

PROGRAMS = Path(__file__).with_name("programs")
ABI = {"aarch64": "arm64-v8a"}.get(platform.machine(), platform.machine())
CLONES = "duration: 0.1s\nscenarios: [{name: clones, lanes: 2, predictor: clone, checks: []}]"


@pytest.fixture
def passes(released, in_process):
    def run(build):
        (released / "clones.yaml").write_text(CLONES)
        target = ["--device", "local", "--model", "toy", "--build", build]
        done = in_process("stress", *target, "--suite", "clones.yaml", "--json")
        assert done.returncode == 0, done.stderr
        (case,) = json.loads(done.stdout)["cases"]
        return case["status"] == "pass" and case["checked"] > 0

    return run


def compiled(kit):
    sources = [kit / "harness_worker.c", PROGRAMS / "worker.c"]
    return compile_program("worker", ABI, sources, include=[kit])


def test_the_python_api(released, monkeypatch):
    monkeypatch.chdir(released)
    assert runpy.run_path(str(PROGRAMS / "api.py"))["done"].verdict == "pass"


def test_a_python_backend(passes):
    assert passes(f"python:{PROGRAMS / 'backend.py'}")


@pytest.mark.parametrize("shell", ["released", "today's"])
def test_a_c_worker_on_the_released_header(released, passes, in_process, shell):
    if shell != "released":
        assert in_process("kit", "today").returncode == 0
        shutil.copy(released / "today/harness_worker.c", released / "kit")
    (released / "dist").mkdir()
    shutil.copy(compiled(released / "kit"), released / "dist")
    (released / "dist/build.yaml").write_text("capabilities: [thread-lanes, clone]")
    assert passes("native:dist")


def test_a_worker_that_cannot_be_guarded_is_signed_off_unless_the_policy_asks(released, in_process):
    (released / "dist").mkdir()
    shutil.copy(compiled(released / "kit"), released / "dist")
    (released / "brief.yaml").write_text(
        "duration: 0\nscenarios: [{name: g, guard: true}, {name: a}]"
    )
    policy = "devices: local\nmodels: toy\nsuites: brief.yaml\n"
    for more, flags, status in (("", [], 0), ("", ["--no-run"], 0), ("must_run: g", [], 3)):
        (released / "policy.yaml").write_text(policy + more)
        done = in_process("signoff", "--build", "native:dist", "--policy", "policy.yaml", *flags)
        assert done.returncode == status, done.stdout


def test_an_adapter_from_another_package(released, passes, monkeypatch):
    installed = released / "site/toy_runtime-1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: toy-runtime\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[harness.adapters]\ntoy = toy_runtime:Toy\n")
    for folder in (installed.parent, PROGRAMS):
        monkeypatch.syspath_prepend(folder)
    assert passes(f"toy:{compiled(released / 'kit')}")
