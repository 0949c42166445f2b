"""How one version of the engine is compiled, as its own `manifest.json` says."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from harness.adapters.intree import trees
from harness.core.digest import tree_digest
from harness.core.toolchain import Libc, compile_program

# Except on Android, ARMv7 programs are built for a core without NEON. In every version, these two
# files hold the NEON kernels and list them, and the CPU is asked before any is used.
_NEED_NEON = ("neon.c", "select.c")


class Recipe(NamedTuple):
    name: str
    sources: list[Path]
    include: list[Path]
    flags: list[str]


def manifest_of(tree: Path) -> dict[str, Any]:
    return dict(json.loads((tree / "manifest.json").read_bytes()))


def engine_version(tree: Path) -> str:
    """What the engine calls itself, and so which compiled caches it accepts.

    How weights are packed may change with any commit. So only a release's engine has the plain
    version, and any other has the digest of its sources too: `0.5+1a2b3c4d5e6f`.
    """
    version: str = manifest_of(tree)["version"]
    digest = tree_digest(tree / "engine")
    released = version in trees.releases() and tree_digest(trees.released_tree(version) / "engine")
    return version if digest == released else f"{version}+{digest[:12]}"


def recipe(tree: Path, abi: str, libc: Libc = Libc.STATIC) -> Recipe:
    manifest = manifest_of(tree)
    sources = [path for glob in manifest["sources"] for path in sorted(tree.glob(glob))]
    flags = [
        *manifest["flags"],
        f'-DENGINE_VERSION="{engine_version(tree)}"',
        *(manifest["dynamic_flags"] if libc != Libc.STATIC else ()),
    ]
    if abi == "armeabi-v7a" and libc != Libc.ANDROID:
        sources = [_with_neon(each, libc) if each.name in _NEED_NEON else each for each in sources]
    include = [tree / folder for folder in manifest["include"]]
    return Recipe(f"intree-{manifest['version']}", sources, include, flags)


def _with_neon(source: Path, libc: Libc) -> Path:
    flags = ["-c", "-mcpu=cortex_a9+neon-fp16"]
    return compile_program(f"{source.stem}.o", "armeabi-v7a", [source], flags=flags, libc=libc)
