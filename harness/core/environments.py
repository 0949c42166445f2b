"""Python environments for packages that cannot share the harness's own, made once and cached."""

import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from uv import find_uv_bin

from harness.core.cache import cached
from harness.core.data import Frozen
from harness.core.errors import LabError
from harness.core.pip_settings import uv_settings
from harness.core.programs import run_program
from harness.core.secrets import redact

log = logging.getLogger(__name__)

Version = tuple[int, int]
OWN_PYTHON: Version = (sys.version_info.major, sys.version_info.minor)

_LOG_LINES_SHOWN = 6


class Environment(Frozen):
    """A virtual environment. Start its interpreter with `-I`, to keep the caller's paths out."""

    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def site_packages(self) -> Path:
        return next(self.folder.glob("lib/python3*/site-packages"))


def python_environment(
    packages: Sequence[str],
    *,
    oldest: Version = OWN_PYTHON,
    newest: Version = OWN_PYTHON,
    dependencies: bool = True,
) -> Environment:
    """An environment with `packages` (pip requirements) on a Python from `oldest` to `newest`.

    uv installs them. The index, proxy and certificates that pip has on this machine apply.
    """
    names = redact(" ".join(packages))  # a requirement may be an address with a token

    def make(folder: Path) -> None:
        base = find_python(oldest, newest) or _conda_python(oldest, newest, needed_by=names)
        log.info("installing %s (once)", names)
        _run(
            [find_uv_bin(), "venv", "--no-project", "--allow-existing", "--python", base, folder],
            f"cannot make an environment with {base}",
        )
        flags, variables = uv_settings()
        flags += [] if dependencies else ["--no-deps"]
        # Without uv's cache, which would keep each wheel twice, and share damage by hard links.
        flags += ["--no-cache", "--python", str(Environment(folder=folder).python)]
        flags += ["--project", str(folder)]  # the settings of the user's own project stay out
        flags += ["--compile-bytecode"]  # workers write none, so each start would compile NumPy
        _run(
            [find_uv_bin(), "pip", "install", *flags, "--", *packages],
            f"cannot install {names}. Check the version, the network and pip's settings",
            env=variables,
        )

    key = (sorted(packages), oldest, newest, dependencies)
    return Environment(folder=cached("environments", redact(packages[0]), key, make))


def conda_prefix(packages: Sequence[str]) -> Path:
    """A folder with `packages` from conda-forge, installed by micromamba."""
    names = " ".join(packages)

    def make(folder: Path) -> None:
        micromamba = shutil.which("micromamba")
        if micromamba is None:
            raise LabError(
                f"cannot install {names}: micromamba is not on PATH. Install it.",
                kind="library-missing",
            )
        log.info("installing %s from conda-forge (once)", names)
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run(
            [micromamba, "create", "--yes", "--prefix", folder / "prefix", *channel, *packages],
            f"micromamba cannot install {names}. Check the version and the network",
        )

    return cached("conda", packages[0], sorted(packages), make) / "prefix"


def find_python(oldest: Version, newest: Version) -> Path | None:
    """A working interpreter in the range: the harness's own if it fits, else the newest."""
    if oldest <= OWN_PYTHON <= newest:
        return Path(sys.executable)
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    wanted = ">={}.{},<={}.{}.99".format(*oldest, *newest)
    # pyenv puts only shims on PATH, and the shim of a version that is not selected does not run.
    folders = [*map(str, sorted(pyenv.glob("versions/3.*/bin"))), *os.get_exec_path()]
    listed = subprocess.run(
        [find_uv_bin(), "python", "list", "--only-installed", "--output-format=json", wanted],
        env={**os.environ, "PATH": os.pathsep.join(folders)},
        capture_output=True,
    )
    found = json.loads(listed.stdout or "[]")  # the newest first
    usual = (it for it in found if (it["implementation"], it["variant"]) == ("cpython", "default"))
    return next((Path(each["path"]).absolute() for each in usual), None)


def _conda_python(oldest: Version, newest: Version, *, needed_by: str) -> Path:
    low, high = ("{}.{}".format(*version) for version in (oldest, newest))
    if shutil.which("micromamba") is None:
        wanted = low if low == high else f"{low} to {high}"
        raise LabError(
            f"{needed_by} needs Python {wanted}, and this machine has none. Put python{high} on "
            "PATH, or install micromamba, with which the harness gets one from conda-forge.",
            kind="library-missing",
        )
    return conda_prefix([f"python={high}"]) / "bin" / "python"


def _run(argv: Sequence[str | Path], failure: str, env: Mapping[str, str] | None = None) -> None:
    done = run_program("the installer", argv, env=env)
    if done.failed:
        tail = "\n".join(done.log.strip().splitlines()[-_LOG_LINES_SHOWN:])
        raise LabError(f"{failure}:\n{tail}", log=done.log)
