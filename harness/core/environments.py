"""Python environments for packages that cannot share the harness's own, made once and cached."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.cache import cached
from harness.core.data import Frozen
from harness.core.errors import LabError
from harness.core.programs import run_program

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

    pip runs with the machine's own settings, so its index, proxy and certificates apply.
    """
    names = " ".join(packages)

    def make(folder: Path) -> None:
        base = find_python(oldest, newest) or _conda_python(oldest, newest, needed_by=names)
        log.info("installing %s (once)", names)
        _run([base, "-I", "-m", "venv", folder], f"cannot make an environment with {base}")
        # Compiling every module ahead takes longer than the few that are ever imported.
        options = ["--no-compile", "--no-input", *([] if dependencies else ["--no-deps"])]
        _run(
            [Environment(folder=folder).python, "-I", "-m", "pip", "install", *options, *packages],
            f"pip cannot install {names}. Check the version, the network and pip's settings",
        )

    key = (sorted(packages), oldest, newest, dependencies)
    return Environment(folder=cached("environments", packages[0], key, make))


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
    for minor in range(newest[1], oldest[1] - 1, -1):
        for candidate in _candidates(f"3.{minor}"):
            # A name on PATH may be a shim for a version that is not selected, and Debian's
            # interpreters make no environments without a further package.
            probe = subprocess.run([candidate, "-I", "-c", "import ensurepip"], capture_output=True)
            if probe.returncode == 0:
                return candidate
    return None


def _candidates(version: str) -> Iterator[Path]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [*sorted(pyenv.glob(f"versions/{version}.*/bin")), *map(Path, os.get_exec_path())]
    for folder in folders:
        if found := shutil.which(f"python{version}", path=folder):
            yield Path(found)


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


def _run(argv: Sequence[str | Path], failure: str) -> None:
    done = run_program("the installer", argv)
    if done.failed:
        tail = "\n".join(done.log.strip().splitlines()[-_LOG_LINES_SHOWN:])
        raise LabError(f"{failure}:\n{tail}", log=done.log)
