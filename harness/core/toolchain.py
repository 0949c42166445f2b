"""C programs for every device, cross-compiled by the pinned zig.

A program is static unless it must load a driver. Then it is linked to the device's own C library:
glibc, for which zig has all that it needs, or Android's bionic, which `bionic/` declares.
"""

import logging
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from harness.core.bionic import android
from harness.core.cache import cache_dir, cached
from harness.core.digest import file_digest, tree_digest
from harness.core.errors import LabError, StageError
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
    linker: str | None = None  # Android's loader
    flags: tuple[str, ...] = ()  # for zig


# An ABI goes by Android's name for it on every system.
TARGETS = {
    "x86_64": Abi(
        "x86_64-linux-musl",
        "x86_64-linux-gnu.2.27",
        "/lib64/ld-linux-x86-64.so.2",
        "/system/bin/linker64",
        ("-Wl,-z,max-page-size=16384",),
    ),
    "arm64-v8a": Abi(
        "aarch64-linux-musl",
        "aarch64-linux-gnu.2.27",
        "/lib/ld-linux-aarch64.so.1",
        "/system/bin/linker64",
    ),
    "armeabi-v7a": Abi(
        "arm-linux-musleabihf",
        "arm-linux-gnueabihf.2.27",
        "/lib/ld-linux-armhf.so.3",
        "/system/bin/linker",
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
_PROGRESS_SECONDS = 10.0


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
    There are no objects for Android.
    """
    if abi not in TARGETS:
        raise LabError(
            f"cannot compile {name} for the ABI {abi}. Supported: {', '.join(TARGETS)}.",
            kind="abi-mismatch",
        )
    folders = sorted({*include, *(source.parent for source in sources)})
    parts = {part for folder in folders for kind in ("*.h", "*.cl") for part in folder.rglob(kind)}
    content = sorted((path.name, file_digest(path)) for path in {*sources, *parts})
    it, identity = TARGETS[abi], version("ziglang")
    options = [*_FLAGS, *flags]  # after the sources, where libraries must be
    if libc != Libc.ANDROID:
        target = (it.musl, "-static") if libc == Libc.STATIC else (it.glibc,)
        options = ["-target", *target, *it.flags, *options]
    elif it.linker:
        identity += tree_digest(android.BIONIC)
    else:
        raise LabError(f"cannot compile {name} for Android on {abi}.", kind="abi-mismatch")

    def make(folder: Path) -> None:
        log.info("compiling %s for %s (once)", name, abi)
        search = [f"-I{each.absolute()}" for each in include]
        files, zig = [each.absolute() for each in sources], partial(_zig, name, abi)
        with _progress(f"{name} for {abi}", folder):
            if libc == Libc.ANDROID:
                builder = android.Builder(abi, str(it.linker), zig)
                builder.build(files, [*search, *options], folder / name)
            else:
                zig(["cc", *search, *files, *options], folder / name)

    return cached("programs", f"{name}-{abi}", (identity, options, content), make) / name


def _zig(name: str, abi: str, arguments: Sequence[str | Path], out: Path) -> None:
    done = run_program(
        "the C compiler",
        [sys.executable, "-m", "ziglang", *arguments, "-o", out],
        # Started above its own folder, zig names its files otherwise, and builds libc again.
        cwd=out.parent,
        env={"ZIG_GLOBAL_CACHE_DIR": str(cache_dir() / "zig")},
    )
    if done.failed:
        raise StageError(f"{name} does not compile for {abi}:\n{done.log}", log=done.log)


@contextmanager
def _progress(what: str, folder: Path) -> Iterator[None]:
    """Says now and then how far the compiler is. It prints nothing, so its objects are counted."""

    def objects() -> int:
        return len([*(cache_dir() / "zig").glob("o/*"), *folder.glob("*.o")])

    def report(before: int) -> None:
        while not ended.wait(_PROGRESS_SECONDS):
            log.info(
                "still compiling %s: %d files so far (an ABI's first program has about 1,100)",
                *(what, objects() - before),
            )

    ended = threading.Event()
    threading.Thread(target=report, args=(objects(),), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
