import subprocess
import sys
import time
from importlib.metadata import files, version
from pathlib import Path

import pytest

from harness.adapters.onnxruntime import backend
from harness.adapters.packages import OLD_NUMPY, Package, release_of
from harness.adapters.registry import resolve
from harness.core.device import Device, DeviceFacts
from harness.core.digest import digest_of
from harness.core.errors import NotApplicableError, UsageError
from tests.adapters.running import doubling_model, passed_checked, run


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


def test_a_phone_without_python_is_pointed_to_its_native_library():
    phone, facts = Device(name="pixel8", transport="adb"), DeviceFacts(abi="x86_64", android=True)
    with pytest.raises(NotApplicableError, match="library:PATH or native:FOLDER"):
        resolve("paddlelite@2.12").worker(phone, facts)


@pytest.mark.parametrize("provider", ["QNNExecutionProvider", "AzureExecutionProvider"])
def test_a_provider_that_is_absent_or_takes_no_operator_is_not_the_place(
    tmp_path, monkeypatch, capsys, provider
):
    monkeypatch.setitem(backend.PROVIDERS, "qnn", (provider, {}))
    assert (
        backend.load(str(doubling_model(tmp_path)), {"threads": 1, "place": "qnn"}).place == "cpu"
    )
    assert f"harness warning: {provider}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("package", "complaint"),
    [
        (Package("numpy", version("numpy")), ""),
        (Package("numpy", "1.0"), f"has numpy@{version('numpy')}. Install numpy==1.0 there."),
        (Package("paddlelite", "2.12"), "has no paddlelite"),
        (Package("onnx", version("onnx"), (OLD_NUMPY,)), "cannot use. Install numpy<2 there."),
    ],
)
def test_a_boards_interpreter_must_have_the_very_version(package, complaint):
    board = Device(name="board", transport="ssh", host="127.0.0.1", python=sys.executable)
    worker = package.worker(board, DeviceFacts(abi="x86_64"), Path("backend.py"))
    done = subprocess.run(worker.precondition, capture_output=True, text=True)
    assert (worker.argv[0], done.returncode) == (sys.executable, int(bool(complaint)))
    assert complaint in done.stderr


def test_a_packages_digest_is_of_its_files_as_they_are_now(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (info := tmp_path / "my_runtime-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-runtime\nVersion: 1.0")
    (info / "RECORD").write_text("_engine.so,sha256=never-updated,3")
    digests = []
    for content in ("old", "new", "old"):
        (tmp_path / "_engine.so").unlink(missing_ok=True)
        (tmp_path / "_engine.so").write_text(content)
        digests.append(Package("my-runtime", "1.0").sha256)
        time.sleep(0.01)  # a tick of the file system's clock
    assert digests[0] == digests[2] != digests[1]


def test_an_untouched_package_keeps_the_digest_that_its_wheel_lists():
    listed = {str(it): it.hash.value for it in files("onnx") if it.hash and it.parts[0] == "onnx"}
    assert Package("onnx", version("onnx")).sha256 == digest_of(listed)
