"""The plugin, end to end: each test runs pytest on a small project."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.config.suites import SHIPPED
from tests.adapters.running import doubling_model

BACKEND = """\
class Predictor:
    def run(self, inputs):
        return [inputs["x"] * {factor}]

def load(path, options):
    return Predictor()
"""
MATRIX = """\
matrix: {model: doubling.onnx, runtime: ["python:right.py", "python:wrong.py"], threads: [1, 2]}
expect: [{runtime: "python:wrong.py", threads: 2, reason: known}]
reruns: 0
"""
TESTS = """\
import pytest
from hypothesis import given, settings, strategies as st

pytestmark = pytest.mark.harness(model="doubling.onnx", build="python:right.py")

@settings(max_examples=3, deadline=None, database=None, derandomize=True)
@given(lanes=st.integers(1, 3))
def test_lanes(stress, lanes):
    assert stress(lanes=lanes, duration=0).case.scenario.lanes == lanes

@pytest.mark.harness(build="python:wrong.py")
def test_unchecked(stress, device, build, model):
    result = stress(duration=0, lanes=1, check=False)
    assert (result.status, result.case.device) == ("fail", device.name)
    assert (result.build, result.case.model) == (build, model)

@pytest.mark.harness(needs="checksum")
def test_needs(stress):
    assert False

@pytest.mark.harness(tags="android")
def test_tags(stress):
    assert False
"""


@pytest.fixture
def project(tmp_path):
    doubling_model(tmp_path)
    (tmp_path / "right.py").write_text(BACKEND.format(factor=2))
    (tmp_path / "wrong.py").write_text(BACKEND.format(factor=3))
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites" / "catalog.yaml").write_text("models: {}")
    (tmp_path / "chart.yaml").write_text("{{ not: [yaml")
    return tmp_path


def run_pytest(project, *arguments, device="local"):
    plugins = ["xdist.plugin", "_hypothesis_pytestplugin", "harness.pytest_plugin"]
    chosen = [f"--harness-device={device}", "--harness-out=run"] if device else []
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *(f"-p{name}" for name in plugins), *chosen, *arguments],
        cwd=project,
        env={
            **os.environ,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONPATH": str(Path(__file__).parent.parent),
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(done.stdout)
    return done


def statuses(project):
    summary = json.loads((project / "run" / "summary.json").read_text())
    return sorted(case["status"] for case in summary["cases"])


def test_xdist_workers_write_one_report_and_lf_runs_only_what_failed(project):
    (project / "suites" / "mine.yaml").write_text(MATRIX)
    done = run_pytest(project, "-n2")
    assert done.returncode == 1
    assert "1 failed, 2 passed, 1 xfailed" in done.stdout
    assert "wrong-output: " in done.stdout
    assert statuses(project) == ["fail", "pass", "pass", "xfail"]

    run_pytest(project, "--lf")
    assert statuses(project) == ["fail"]


def test_k_chooses_a_scenario_to_run_on_the_phone(project, lab):
    options = ["-k", "steady", "--harness-duration=1s"]
    assert run_pytest(project, SHIPPED / "stress.yaml", *options, device="pixel8").returncode == 0
    assert statuses(project) == ["pass"]


def test_python_tests_get_fixtures_markers_and_hypothesis(project):
    (project / "test_mine.py").write_text(TESTS)
    assert "2 passed, 2 skipped" in run_pytest(project).stdout
    assert statuses(project) == ["fail", "pass", "pass", "pass"]


def test_the_shipped_examples_pass(project):
    done = run_pytest(project, "-cpytest.ini", "--rootdir=.", SHIPPED / "test_examples.py")
    assert "3 passed, 1 skipped" in done.stdout


def test_a_lab_fault_is_an_error_with_the_labs_exit_code(project):
    (project / "devices.yaml").write_text(
        f"devices: {{broken: {{transport: local, workdir: {project / 'right.py' / 'work'}}}}}"
    )
    (project / "suites" / "mine.yaml").write_text(MATRIX)
    done = run_pytest(project, "-k", "right", device="broken")
    assert done.returncode == 3
    assert "2 errors" in done.stdout


def test_mistakes_are_told_in_words(project):
    assert 'Did you mean "local"' in run_pytest(project, device="locl").stdout
    (project / "suites" / "mine.yaml").write_text("matrix: {modle: ocr_rec}")
    output = run_pytest(project).stdout
    assert 'mine.yaml:1: unknown key "modle"' in output
    assert "Traceback" not in output


def test_without_a_device_the_plugin_imports_and_collects_nothing(project):
    (project / "suites" / "mine.yaml").write_text(MATRIX)
    (project / "test_plain.py").write_text(
        "import sys, pytest\n"
        "def test_plain():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('harness', 'pydantic'))}\n"
        "    assert loaded == {'harness', 'harness.pytest_plugin'}\n"
        "@pytest.mark.harness\n"
        "def test_marked(stress): ...\n"
    )
    assert "1 passed, 1 skipped" in run_pytest(project, device=None).stdout
