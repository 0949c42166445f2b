"""System programs for the tests. Those that run from any folder are fetched if they are missing."""

import shlex
import shutil
from functools import cache
from pathlib import Path

import pytest

from harness.core.cache import cache_dir, cached
from harness.core.errors import LabError
from harness.lab.apt import PrivateApt, own_architecture, own_codename, sources_of, unpack

_CACHE = cache_dir()  # before a test moves it
_INSTALLED = Path("/var/lib/dpkg/status")
# A program's packages, and its place in them.
_FETCHED = {
    "chromium": (("chromium", "chromium-common", "fonts-dejavu-core"), "usr/lib/chromium/chromium"),
    "time": (("time",), "usr/bin/time"),
    **{
        f"qemu-{machine}": (("qemu-user",), f"usr/bin/qemu-{machine}")
        for machine in ("aarch64", "arm", "x86_64")
    },
}


def find(program):
    found, why = shutil.which(program), ""
    if not found and program in _FETCHED and shutil.which("apt-get"):
        found, why = _fetched(program)
    return found or pytest.skip(f"needs {program} on PATH{why}")


@cache
def _fetched(program):
    packages, place = _FETCHED[program]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_CACHE", str(_CACHE))
        try:
            key = (packages, own_codename())
            folder = cached("test-programs", packages[0], key, lambda it: _fetch(packages, it))
        except LabError as error:
            return None, f", and apt cannot fetch it: {str(error).splitlines()[-1]}"
    if not (folder / "root" / place).exists():  # Ubuntu's chromium only points to a snap
        return None, ""
    return str(folder / program), ""


def _fetch(packages, folder):
    """Only what this machine lacks, with a script that starts each program among that."""
    codename, root = own_codename(), folder / "root"
    apt = PrivateApt(folder / "apt", codename, own_architecture(), sources_of(codename))
    shutil.copy(_INSTALLED, apt.folder / "status")
    unpack(apt.download("--reinstall", *packages), root, without="./usr/share/doc")
    shutil.rmtree(apt.folder)
    (fonts := folder / "fonts.conf").write_text(
        '<fontconfig><dir prefix="relative">root/usr/share/fonts</dir>'
        '<include ignore_missing="yes">/etc/fonts/fonts.conf</include></fontconfig>'
    )
    libraries = ":".join(sorted({str(each.parent) for each in root.glob("usr/lib/*/**/*.so*")}))
    variables = (f"LD_LIBRARY_PATH={libraries}", f"FONTCONFIG_FILE={fonts}")
    for program, (its_packages, place) in _FETCHED.items():
        if its_packages == packages:
            command = shlex.join(["env", *variables, str(root / place)])
            (folder / program).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / program).chmod(0o755)
