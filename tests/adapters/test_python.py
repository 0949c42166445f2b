import pytest

from harness.adapters.registry import resolve
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError, UsageError

BOARD = Device(name="board", transport="ssh", host="board.invalid")


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "backend.py").write_text("import numpy\nfrom binding import load\n")
    (tmp_path / "binding.py").write_text("import backend\n")
    (tmp_path / "unrelated.py").touch()
    return f"python:{tmp_path / 'backend.py'}"


def test_the_modules_that_a_backend_imports_travel_with_it(spec):
    files = resolve(spec).worker(BOARD, DeviceFacts(abi="arm64-v8a")).files
    assert files.keys() == {"backend.py", "binding.py", "harness_worker.py"}


def test_a_change_to_an_imported_module_is_a_new_build(spec, tmp_path):
    before = resolve(spec).build.sha256
    (tmp_path / "binding.py").write_text("changed = True\n")
    assert resolve(spec).build.sha256 != before


def test_a_phone_has_no_python(spec):
    with pytest.raises(NotApplicableError, match="no Python"):
        resolve(spec).worker(BOARD, DeviceFacts(abi="arm64-v8a", android=True))


def test_a_syntax_error_is_named_with_its_line(spec, tmp_path):
    (tmp_path / "binding.py").write_text("\ndef load(:\n")
    with pytest.raises(UsageError, match=r"binding\.py:2: not valid Python"):
        resolve(spec)


def test_an_imported_package_is_part_of_the_build(spec, tmp_path):
    (tmp_path / "binding.py").write_text("import vendor.kernels\n")
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor" / "__init__.py").touch()
    before = resolve(spec).build.sha256
    (tmp_path / "vendor" / "kernels.so").touch()
    assert resolve(spec).build.sha256 != before
    assert "vendor/kernels.so" in resolve(spec).worker(BOARD, DeviceFacts(abi="arm64-v8a")).files


def test_a_file_with_no_load_is_a_mistake_and_no_verdict(spec, tmp_path):
    with pytest.raises(UsageError, match=r"must define load\(path, options\)"):
        resolve(f"python:{tmp_path / 'unrelated.py'}")


@pytest.mark.parametrize(
    ("statement", "module"),
    [
        ("import parts.kernels", "parts/kernels.py"),
        ("from parts import kernels", "parts/kernels.py"),
        ("import importlib; importlib.import_module('parts.kernels')", "parts/kernels.py"),
        ("import parts.kernels", "unrelated.py"),  # which that module imports
        ("import fast", "fast.cpython-311-x86_64-linux-gnu.so"),
    ],
)
def test_whatever_a_backend_imports_from_beside_it_is_part_of_the_build(
    spec, tmp_path, statement, module
):
    (tmp_path / "binding.py").write_text(statement)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "kernels.py").write_text("import unrelated\n")
    (tmp_path / "fast.cpython-311-x86_64-linux-gnu.so").touch()
    before = resolve(spec).build.sha256
    (tmp_path / module).write_text("changed = True\n")
    assert resolve(spec).build.sha256 != before
    assert module in resolve(spec).worker(BOARD, DeviceFacts(abi="arm64-v8a")).files


def test_a_backend_declares_its_own_places(spec, tmp_path):
    (tmp_path / "backend.py").write_text(
        "PLACES = [{'name': 'npu', 'precision': 'fp16'}]\nload = 1"
    )
    assert {it: it.traits.precision for it in resolve(spec).places}["npu"] == "fp16"
    (tmp_path / "backend.py").write_text(
        "PLACES = [{'name': 'npu', 'precision': 'half'}]\nload = 1"
    )
    with pytest.raises(UsageError, match=r"backend\.py: PLACES: .*fp16"):
        resolve(spec)
