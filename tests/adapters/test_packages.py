import sys
from importlib.metadata import version

import pytest

from harness.adapters.packages import Package, release_of
from harness.adapters.registry import resolve
from harness.core.device import Device
from harness.core.errors import NotApplicableError, UsageError
from harness.devices.connect import connect
from tests.adapters.running import passed_checked, run


@pytest.mark.parametrize(
    ("typed", "release"),
    [("2.10", "2.10"), ("v2.12", "2.12"), ("V2.13-rc", "2.13rc0"), ("2.14RC0", "2.14rc0")],
)
def test_a_version_is_read_as_people_write_it(typed, release):
    assert release_of("paddlelite", typed) == release


@pytest.mark.parametrize(
    ("spec", "cure"),
    [
        ("paddlelite", "needs a version"),
        ("paddlelite@2.14", "Released: .*2.14rc0"),
        ("paddlelite@2.1", "there is no paddlelite@2.1"),
        ("onnxruntime@--pre", "is not a version"),
    ],
)
def test_a_wrong_version_is_refused_before_anything_is_installed(spec, cure):
    with pytest.raises(UsageError, match=cure):
        resolve(spec)


def test_onnxruntime_is_checked_against_a_golden_that_it_did_not_make(tmp_path):
    for result in run(tmp_path, "onnxruntime", scenarios=("steady", "shared")):
        assert passed_checked(result)
        assert result.build.spec == f"onnxruntime@{version('onnxruntime')}"
        assert "onnxruntime" not in result.golden_source


def test_a_phone_without_python_is_pointed_to_the_native_kit(tmp_path, lab):
    (result,) = run(tmp_path, "onnxruntime", device="pixel8")
    assert result.status == "skip"
    assert "native:" in result.reason


def test_a_boards_interpreter_must_have_the_very_version(monkeypatch):
    here = Device(name="board", transport="local", python=sys.executable)
    monkeypatch.setattr("harness.adapters.packages.connect", lambda _: connect(here))
    board = Device(name="board", transport="ssh", host="127.0.0.1", python=sys.executable)
    with connect(here) as connection:
        facts = connection.facts
    assert Package("numpy", version("numpy")).python_on(board, facts) == sys.executable
    with pytest.raises(NotApplicableError, match=f"has numpy@{version('numpy')}"):
        Package("numpy", "1.0").python_on(board, facts)
    with pytest.raises(NotApplicableError, match="has no paddlelite"):
        Package("paddlelite", "2.12").python_on(board, facts)
