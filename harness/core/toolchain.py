"""C programs for every device, cross-compiled by the pinned zig.

A program is static unless it must load a driver. Then it is linked to the device's own C library:
glibc, for which zig has all that it needs, or Android's bionic, which `bionic/` declares.
"""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from harness.core.bionic.android import BIONIC, AndroidBuilder
from harness.core.cache import cache_dir, cached
from harness.core.digest import file_digest, tree_digest
from harness.core.errors import LabError
from harness.core.musl.static import MUSL, StaticBuilder
from harness.core.zig import Zig, zig_version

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
    cpu: tuple[str, ...] = ()  # the option that chooses the processor
    flags: tuple[str, ...] = ()


# An ABI goes by Android's name for it on every system.
TARGETS = {
    "x86_64": Abi(
        "x86_64-linux-musl",
        "x86_64-linux-gnu.2.27",
        "/lib64/ld-linux-x86-64.so.2",
        "/system/bin/linker64",
        flags=("-Wl,-z,max-page-size=16384",),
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
        cpu=("-mcpu=cortex_a9-neon-d32-fp16",),  # the least: no NEON, integer division or VFPv4
    ),
    "loongarch64": Abi(
        "loongarch64-linux-musl",
        "loongarch64-linux-gnu.2.36",
        "/lib64/ld-linux-loongarch-lp64d.so.1",
        cpu=("-mcpu=baseline-lsx",),  # early boards and emulators have no vector unit
    ),
    "riscv64": Abi(
        "riscv64-linux-musl",
        "riscv64-linux-gnu.2.27",
        "/lib/ld-linux-riscv64-lp64d.so.1",
        flags=("-Wno-pass-failed",),  # runtimes before 0.4 ask for unrolling that it cannot do
    ),
}
_FLAGS = ("-std=c11", "-O2", "-Wall", "-Wextra", "-Werror")
_PROGRESS_SECONDS = 5.0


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
    it, zig = TARGETS[abi], Zig(name, abi)
    options = [*_FLAGS, *flags]  # after the sources, where libraries must be
    builder: AndroidBuilder | StaticBuilder | None = None
    if libc == Libc.ANDROID:
        if not it.linker:
            raise LabError(f"cannot compile {name} for Android on {abi}.", kind="abi-mismatch")
        builder, identity = AndroidBuilder(abi, it.linker, zig), tree_digest(BIONIC)
    elif libc == Libc.STATIC and "-c" not in flags:
        builder, identity = StaticBuilder(it.musl, it.cpu, zig), tree_digest(MUSL)
        options = [*it.flags, *options]
    else:
        target, identity = it.musl if libc == Libc.STATIC else it.glibc, ""
        options = ["-target", target, *it.cpu, *it.flags, *options]

    def make(folder: Path) -> None:
        log.info("compiling %s for %s (once)", name, abi)
        search = [f"-I{each.absolute()}" for each in include]
        files = [each.absolute() for each in sources]
        with _progress(f"{name} for {abi}"):
            if builder:
                builder.build(files, [*search, *options], folder / name)
            else:
                zig.make(["cc", *search, *files, *options], folder / name)

    key = (zig_version(), identity, it, options, content)
    return cached("programs", f"{name}-{abi}", key, make) / name


@contextmanager
def _progress(what: str) -> Iterator[None]:
    """Says now and then how far the compiler is. It prints nothing, so its objects are counted."""

    def objects() -> set[Path]:
        places = ("zig/o/*", "musl/*/parts/*.o", "programs/*/[0-9]*.o")
        return {path for place in places for path in cache_dir().glob(place)}

    def report(before: set[Path]) -> None:
        made: set[Path] = set()
        while not ended.wait(_PROGRESS_SECONDS):
            made |= objects() - before
            log.info(
                "still compiling %s: %d files so far (an ABI's first run has about 350)",
                *(what, len(made)),
            )

    ended = threading.Event()
    threading.Thread(target=report, args=(objects(),), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
