"""How one version of the engine is compiled, as its own `manifest.json` says."""

import json
from pathlib import Path
from typing import Any, NamedTuple


class Recipe(NamedTuple):
    name: str
    sources: list[Path]
    include: list[Path]
    flags: list[str]


def manifest_of(tree: Path) -> dict[str, Any]:
    return dict(json.loads((tree / "manifest.json").read_bytes()))


def recipe(tree: Path, *, dynamic: bool = False) -> Recipe:
    manifest = manifest_of(tree)
    return Recipe(
        name=f"intree-{manifest['version']}",
        sources=[path for glob in manifest["sources"] for path in sorted(tree.glob(glob))],
        include=[tree / folder for folder in manifest["include"]],
        flags=[
            *manifest["flags"],
            f'-DENGINE_VERSION="{manifest["version"]}"',
            *(manifest["dynamic_flags"] if dynamic else ()),
        ],
    )
