"""The plugin, end to end: each test runs pytest on a small project."""

import json
import shutil
from pathlib import Path

import pytest

from harness.config.suites import SHIPPED
from harness.core.cache import cache_dir
from tests.adapters.running import doubling_model

CACHE = str(cache_dir())
PLUGINS = [
    *("-pxdist.plugin", "-p_hypothesis_pytestplugin", "-pharness.pytest_plugin"),
    "-Wignore::pytest.PytestAssertRewriteWarning",
]
BACKEND = """\
class Predictor:
    def run(self, inputs):
        return [inputs["x"] * {factor}]

def load(path, options):
    return Predictor()
"""
MATRIX = """\
matrix:
  model: ../doubling.onnx
  runtime: ["python:../right.py", "python:../wrong.py"]
  threads: [1, 2]
expect: [{runtime: "python:../wrong.py", threads: 2, reason: known}]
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
def project(pytester, monkeypatch):
    folder = pytester.path
    monkeypatch.setenv("HARNESS_CACHE", CACHE)  # pytester moves the home folder
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
    doubling_model(folder)
    (folder / "right.py").write_text(BACKEND.format(factor=2))
    (folder / "wrong.py").write_text(BACKEND.format(factor=3))
    (folder / "pytest.ini").touch()
    (folder / "suites").mkdir()
    (folder / "suites" / "catalog.yaml").write_text("models: {}")
    (folder / "chart.yaml").write_text("{{ not: [yaml")
    return folder


@pytest.fixture
def run_pytest(project, capsys):
    """Runs pytest in this process, which spares each test the harness's imports."""

    def run(*arguments, device="local"):
        chosen = [f"--harness-device={device}", "--harness-out=run"]
        status = pytest.main([*PLUGINS, *chosen, *map(str, arguments)])
        return status, "".join(capsys.readouterr())

    return run


def statuses(project):
    summary = json.loads((project / "run" / "summary.json").read_text())
    return sorted(case["status"] for case in summary["cases"])


def test_xdist_workers_write_one_report_and_lf_runs_only_what_failed(project, run_pytest):
    (project / "suites" / "mine.yaml").write_text(MATRIX)
    status, output = run_pytest("-n2")
    assert status == 1
    assert "1 failed, 2 passed, 1 xfailed" in output
    assert "wrong-output: " in output
    assert statuses(project) == ["fail", "pass", "pass", "xfail"]

    run_pytest("--lf")
    assert statuses(project) == ["fail"]


def test_k_chooses_a_scenario_to_run_on_the_phone(lab, project, run_pytest):
    options = ["-k", "steady", "--harness-duration=0"]
    shutil.copy(SHIPPED / "stress.yaml", project / "suites")
    assert run_pytest(*options, device="pixel8")[0] == 0
    assert statuses(project) == ["pass"]


def test_python_tests_get_fixtures_markers_and_hypothesis(project, run_pytest):
    (project / "test_of_a_user.py").write_text(TESTS)
    assert "2 passed, 2 skipped" in run_pytest()[1]
    assert statuses(project) == ["fail", "pass", "pass", "pass"]


def test_the_shipped_examples_pass(project, run_pytest):
    shutil.copy(SHIPPED / "test_examples.py", project / "suites")
    assert "3 passed, 1 skipped" in run_pytest()[1]


def test_a_lab_fault_is_an_error_with_the_labs_exit_code(project, run_pytest):
    (project / "devices.yaml").write_text(
        f"devices: {{broken: {{transport: local, workdir: {project / 'right.py' / 'work'}}}}}"
    )
    (project / "suites" / "mine.yaml").write_text(MATRIX)
    status, output = run_pytest("-k", "right", device="broken")
    assert status == 3
    assert "2 errors" in output


def test_mistakes_are_told_in_words(project, run_pytest):
    assert 'Did you mean "local"' in run_pytest(device="locl")[1]
    (project / "suites" / "mine.yaml").write_text("matrix: {modle: ocr_rec}")
    _, output = run_pytest()
    assert 'mine.yaml:1: unknown key "modle"' in output
    assert "Traceback" not in output


def test_without_a_device_the_plugin_imports_and_collects_nothing(project, pytester):
    (project / "suites" / "mine.yaml").write_text(MATRIX)
    (project / "test_plain.py").write_text(
        "import sys, pytest\n"
        "def test_plain():\n"
        "    assert not {'harness.campaigns', 'numpy', 'pydantic'} & sys.modules.keys()\n"
        "@pytest.mark.harness\n"
        "def test_marked(stress): ...\n"
    )
    pytester.runpytest_subprocess("-pharness.pytest_plugin").assert_outcomes(passed=1, skipped=1)
