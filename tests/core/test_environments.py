import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from harness.core.environments import OWN_PYTHON, conda_prefix, find_python, python_environment
from harness.core.errors import LabError
from harness.core.pip_settings import uv_settings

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
    assert subprocess.check_output([environment.python, "-IBm", "sample"]) == b"installed\n"
    assert list(environment.site_packages.glob("__pycache__/sample.*.pyc"))
    assert (environment.site_packages / "sample.py").exists()


def test_a_shim_that_does_not_run_is_passed_over(tmp_path, monkeypatch):
    shim, real = (tmp_path / each / f"python3.{OWN_PYTHON[1]}" for each in ("shims", "real"))
    shim.parent.mkdir(), real.parent.mkdir()
    shim.write_text("#!/bin/sh\nexit 127\n")
    shim.chmod(0o755)
    real.symlink_to(Path(sys.executable).resolve())
    monkeypatch.setenv("PATH", f"{shim.parent}:{real.parent}")
    for elsewhere in ("PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.setenv(elsewhere, str(tmp_path))
    monkeypatch.setattr("harness.core.environments.OWN_PYTHON", ABSENT)
    assert find_python(OWN_PYTHON, OWN_PYTHON) == real


def test_pips_files_are_read_in_its_order_and_uvs_own_settings_win(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text(
        "[install]\nindex_url = https://me:pw@b.invalid\n"
        "[global]\nindex-url = https://a.invalid\ntrusted-host = a\nfind-links =\n  /one\n  /two"
    )
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("UV_INSECURE_HOST", "c")
    flags, variables = uv_settings()
    assert (flags, variables["UV_INDEX_URL"]) == ([], "https://me:pw@b.invalid")
    assert (variables["UV_FIND_LINKS"], "UV_INSECURE_HOST" in variables) == ("/one,/two", False)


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
