"""C programs for every device, cross-compiled by the pinned zig.

A program is static unless it must load a driver. Then it is linked to the device's own C library:
glibc, for which zig has all that it needs, or Android's, which takes the user's NDK.
"""

import logging
import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from harness.core.cache import cache_dir, cached
from harness.core.digest import file_digest
from harness.core.errors import LabError, NotApplicableError, StageError
from harness.core.programs import run_program

log = logging.getLogger(__name__)


class Libc(StrEnum):
    STATIC = "static"
    GLIBC = "glibc"
    ANDROID = "android"


class Abi(NamedTuple):
    musl: str
    glibc: str  # with the oldest version that a device may have
    loader: str  # glibc's, which a device needs in order to start such a program
    android: str | None = None
    flags: tuple[str, ...] = ()  # for zig


# An ABI goes by Android's name for it on every system.
TARGETS = {
    "x86_64": Abi(
        "x86_64-linux-musl",
        "x86_64-linux-gnu.2.27",
        "/lib64/ld-linux-x86-64.so.2",
        "x86_64-linux-android24",
        ("-Wl,-z,max-page-size=16384",),
    ),
    "arm64-v8a": Abi(
        "aarch64-linux-musl",
        "aarch64-linux-gnu.2.27",
        "/lib/ld-linux-aarch64.so.1",
        "aarch64-linux-android24",
    ),
    "armeabi-v7a": Abi(
        "arm-linux-musleabihf",
        "arm-linux-gnueabihf.2.27",
        "/lib/ld-linux-armhf.so.3",
        "armv7a-linux-androideabi24",
        ("-mcpu=cortex_a9-neon-d32-fp16",),  # the least: no NEON, integer division or VFPv4
    ),
    "loongarch64": Abi(
        "loongarch64-linux-musl",
        "loongarch64-linux-gnu.2.36",
        "/lib64/ld-linux-loongarch-lp64d.so.1",
        flags=("-mcpu=baseline-lsx",),  # early boards and emulators have no vector unit
    ),
    "riscv64": Abi(
        "riscv64-linux-musl",
        "riscv64-linux-gnu.2.27",
        "/lib/ld-linux-riscv64-lp64d.so.1",
        flags=("-Wno-pass-failed",),  # runtimes before 0.4 ask for unrolling that it cannot do
    ),
}
_FLAGS = ("-std=c11", "-O2", "-Wall", "-Wextra", "-Werror")


def compile_program(
    name: str,
    abi: str,
    sources: Sequence[Path],
    *,
    include: Sequence[Path] = (),
    flags: Sequence[str] = (),
    libc: Libc = Libc.STATIC,
) -> Path:
    """The executable `name` for `abi`, compiled once for each content of its files.

    With the flag `-shared` it is a library, and with `-c` an object, which may be a source in turn.
    """
    if abi not in TARGETS:
        raise LabError(
            f"cannot compile {name} for the ABI {abi}. Supported: {', '.join(TARGETS)}.",
            kind="abi-mismatch",
        )
    folders = sorted({*include, *(source.parent for source in sources)})
    parts = {part for folder in folders for kind in ("*.h", "*.cl") for part in folder.rglob(kind)}
    compiler, identity, target = _ndk(abi) if libc == Libc.ANDROID else _zig(abi, libc)
    options = [*target, *_FLAGS, *flags]  # after the sources, where libraries must be
    content = sorted((path.name, file_digest(path)) for path in {*sources, *parts})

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
            [*compiler, *paths, *options, "-o", folder / name],
            # Started above its own folder, zig names its files otherwise, and builds libc again.
            cwd=folder,
            env={"ZIG_GLOBAL_CACHE_DIR": str(cache_dir() / "zig")},
        )
        if done.failed:
            raise StageError(f"{name} does not compile for {abi}:\n{done.log}", log=done.log)

    return cached("programs", f"{name}-{abi}", (identity, options, content), make) / name


class _Compiler(NamedTuple):
    command: Sequence[str]
    identity: str
    target: Sequence[str]


def _zig(abi: str, libc: Libc) -> _Compiler:
    it = TARGETS[abi]
    target = (it.musl, "-static") if libc == Libc.STATIC else (it.glibc,)
    command = (sys.executable, "-m", "ziglang", "cc")
    return _Compiler(command, version("ziglang"), ("-target", *target, *it.flags))


def _ndk(abi: str) -> _Compiler:
    folder = Path(os.environ.get("ANDROID_NDK_HOME") or os.devnull).expanduser().absolute()
    clang = next(folder.glob("toolchains/llvm/prebuilt/*/bin/clang"), None)
    if not (clang and TARGETS[abi].android):
        raise NotApplicableError(
            f"only a program built with the Android NDK can load a phone's driver, and there is "
            f"none for {abi}. Set ANDROID_NDK_HOME to the NDK's folder"
        )
    target = (f"--target={TARGETS[abi].android}", "-Wl,-z,max-page-size=16384")
    return _Compiler((str(clang),), file_digest(clang), target)
