"""The worker kit as a folder that a team can keep in its own repository."""

import os
from pathlib import Path

from harness.agent.shells import C_SHELL, INCLUDE
from harness.core.digest import tree_files
from harness.core.errors import UsageError

_KIT = Path(__file__).with_name("kit")


def write_kit(folder: Path) -> None:
    """Copy the header, the shell, the CMake module and the examples. No edit is overwritten."""
    sources = {
        folder / "harness_worker.h": INCLUDE / "harness_worker.h",
        folder / "harness_worker.c": C_SHELL,
        **{folder / path.relative_to(_KIT): path for path in tree_files(_KIT)},
    }
    try:
        for target, source in sources.items():
            _check(target, source)
        for target, source in sources.items():
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("xb") as file:
                    file.write(source.read_bytes())
    except OSError as error:
        raise UsageError(
            f"cannot write {error.filename or folder}: {error.strerror}. Give a new folder."
        ) from None


def _check(target: Path, source: Path) -> None:
    for parent in target.parents:
        if os.path.lexists(parent) and not parent.is_dir():
            raise UsageError(f"{parent} is a file. Move it, or give a new folder.")
    is_ours = target.is_file() and target.read_bytes() == source.read_bytes()
    if os.path.lexists(target) and not is_ours:
        raise UsageError(f"{target} differs from the kit's. Move it, or give a new folder.")
