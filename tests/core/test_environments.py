import subprocess
import sys
import zipfile

import pytest

from harness.core.environments import OWN_PYTHON, conda_prefix, find_python, python_environment
from harness.core.errors import LabError

ABSENT = (3, 98)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))


def test_pips_own_settings_apply(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with zipfile.ZipFile(tmp_path / "sample-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("sample.py", "print('installed')")
        wheel.writestr(
            "sample-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1"
        )
        wheel.writestr("sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("sample-1.dist-info/RECORD", "")
    environment = python_environment(["sample==1"])
    assert subprocess.check_output([environment.python, "-Im", "sample"]) == b"installed\n"
    assert (environment.site_packages / "sample.py").exists()


def test_a_shim_that_does_not_run_is_passed_over(tmp_path, monkeypatch):
    for folder, status in (("shims", 127), ("real", 0)):
        program = tmp_path / folder / "python3.98"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\nexit {status}\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'shims'}:{tmp_path / 'real'}")
    assert find_python(ABSENT, (3, 99)) == tmp_path / "real" / "python3.98"


def test_the_harnesss_own_python_is_preferred():
    assert str(find_python(OWN_PYTHON, ABSENT)) == sys.executable


def test_a_missing_python_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LabError, match=r"sample needs Python 3\.98.*install micromamba"):
        python_environment(["sample"], oldest=ABSENT, newest=ABSENT)


def test_a_failed_install_is_tried_again_and_shows_no_password(tmp_path, monkeypatch):
    installer = tmp_path / "micromamba"
    installer.write_text("#!/bin/sh\necho no answer from https://me:secret@mirror.invalid; exit 1")
    installer.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for _ in range(2):
        with pytest.raises(LabError, match="no answer from https://mirror") as failure:
            conda_prefix(["sample"])
    assert "secret" not in failure.value.log
