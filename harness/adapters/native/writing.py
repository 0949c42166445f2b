"""The worker kit as a folder that a team can keep in its own repository."""

import shutil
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
    if folder.is_file():
        raise UsageError(f"{folder} is a file. Give a new folder.")
    for target, source in sources.items():
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise UsageError(f"{target} differs from the kit's. Move it, or give a new folder.")
    for target, source in sources.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
