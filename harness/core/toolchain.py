"""Static C programs for every device, cross-compiled by the pinned zig."""

import logging
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from harness.core.cache import cache_dir, cached
from harness.core.digest import file_digest
from harness.core.errors import LabError, StageError
from harness.core.programs import run_program

log = logging.getLogger(__name__)

# An ABI goes by Android's name for it on every system.
TARGETS = {
    "x86_64": ("-target", "x86_64-linux-musl", "-Wl,-z,max-page-size=16384"),
    "arm64-v8a": ("-target", "aarch64-linux-musl"),
    "armeabi-v7a": ("-target", "arm-linux-musleabihf", "-mcpu=cortex_a7"),
    # Early LoongArch boards and emulators have no vector unit.
    "loongarch64": ("-target", "loongarch64-linux-musl", "-mcpu=baseline-lsx"),
    "riscv64": ("-target", "riscv64-linux-musl"),
}
_FLAGS = ("-std=c11", "-O2", "-static", "-Wall", "-Wextra", "-Werror")


def compile_program(
    name: str,
    abi: str,
    sources: Sequence[Path],
    *,
    include: Sequence[Path] = (),
    flags: Sequence[str] = (),
) -> Path:
    """The static executable `name` for `abi`, compiled once for each content of its files."""
    if abi not in TARGETS:
        raise LabError(
            f"cannot compile {name} for the ABI {abi}. Supported: {', '.join(TARGETS)}.",
            kind="abi-mismatch",
        )
    folders = sorted({*include, *(source.parent for source in sources)})
    headers = {header for folder in folders for header in folder.rglob("*.h")}
    options = [*TARGETS[abi], *_FLAGS, *flags]  # after the sources, where libraries must be
    content = sorted((path.name, file_digest(path)) for path in {*sources, *headers})

    def make(folder: Path) -> None:
        log.info(
            "compiling %s for %s (once; the first program for an ABI takes a minute)", name, abi
        )
        paths = [
            *(f"-I{each.absolute()}" for each in include),
            *(str(each.absolute()) for each in sources),
        ]
        done = run_program(
            "the C compiler",
            [sys.executable, "-m", "ziglang", "cc", *paths, *options, "-o", folder / name],
            # Started above its own folder, zig names its files otherwise, and builds libc again.
            cwd=folder,
            env={"ZIG_GLOBAL_CACHE_DIR": str(cache_dir() / "zig")},
        )
        if done.failed:
            raise StageError(f"{name} does not compile for {abi}:\n{done.log}", log=done.log)

    return cached("programs", f"{name}-{abi}", (version("ziglang"), options, content), make) / name
