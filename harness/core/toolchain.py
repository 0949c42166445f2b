"""C programs for every device, cross-compiled by the pinned zig.

A program is static unless it must load a driver. Then it is linked to the device's own C library:
glibc, for which zig has all that it needs, or Android's bionic, which `bionic/` declares.
"""

import logging
import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from importlib.metadata import distribution, version
from itertools import count
from pathlib import Path
from typing import NamedTuple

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
    android: str | None = None
    flags: tuple[str, ...] = ()  # for zig

    @property
    def linker(self) -> str | None:
        """Android's loader."""
        return self.android and f"/system/bin/linker{'64' * ('64' in self.android)}"


# An ABI goes by Android's name for it on every system.
TARGETS = {
    "x86_64": Abi(
        "x86_64-linux-musl",
        "x86_64-linux-gnu.2.27",
        "/lib64/ld-linux-x86-64.so.2",
        "x86_64-linux-android",
        ("-Wl,-z,max-page-size=16384",),
    ),
    "arm64-v8a": Abi(
        "aarch64-linux-musl",
        "aarch64-linux-gnu.2.27",
        "/lib/ld-linux-aarch64.so.1",
        "aarch64-linux-android",
    ),
    "armeabi-v7a": Abi(
        "arm-linux-musleabihf",
        "arm-linux-gnueabihf.2.27",
        "/lib/ld-linux-armhf.so.3",
        "arm-linux-androideabi",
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

_BIONIC = Path(__file__).with_name("bionic")
_FUNCTION, _VARIABLE = r"(?m)^[\w *]+?(\w+)\(", r"(?m)^extern .*?(\w+);"
_KERNEL_HEADERS = {"x86_64": "x86", "arm64-v8a": "aarch64", "armeabi-v7a": "arm"}
_STANDARD_HEADERS = """
    ctype dirent dlfcn errno fcntl inttypes math pthread sched setjmp signal stdio stdlib string
    strings time ucontext unistd sys/auxv sys/file sys/mman sys/resource sys/sendfile sys/stat
    sys/syscall
"""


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
    content = sorted((path.name, file_digest(path)) for path in {*sources, *parts})
    options = [*_target(abi, libc), *_FLAGS, *flags]  # after the sources, where libraries must be
    identity = version("ziglang") + (tree_digest(_BIONIC) if libc == Libc.ANDROID else "")

    def make(folder: Path) -> None:
        log.info(
            "compiling %s for %s (once; the first program for an ABI takes a minute)", name, abi
        )
        search = [f"-I{each.absolute()}" for each in include]
        files = [each.absolute() for each in sources]
        if libc == Libc.ANDROID:
            _build_for_android(abi, files, [*search, *options], folder / name)
        else:
            _zig(abi, [*search, *files, *options], folder / name)

    return cached("programs", f"{name}-{abi}", (identity, options, content), make) / name


def _target(abi: str, libc: Libc) -> list[str]:
    it = TARGETS[abi]
    if libc != Libc.ANDROID:
        target = (it.musl, "-static") if libc == Libc.STATIC else (it.glibc,)
        return ["-target", *target, *it.flags]
    if not it.android:
        raise LabError(f"cannot compile for Android on {abi}.", kind="abi-mismatch")
    # Android passes floats in integer registers, which zig would take to mean no FPU.
    floats = ["-mfloat-abi=softfp"] if abi == "armeabi-v7a" else []
    return ["-target", it.android, *it.flags, *floats]


def _zig(abi: str, arguments: Sequence[str | Path], out: Path) -> None:
    done = run_program(
        "the C compiler",
        [sys.executable, "-m", "ziglang", "cc", *arguments, "-o", out],
        # Started above its own folder, zig names its files otherwise, and builds libc again.
        cwd=out.parent,
        env={"ZIG_GLOBAL_CACHE_DIR": str(cache_dir() / "zig")},
    )
    if done.failed:
        raise StageError(f"{out.name} does not compile for {abi}:\n{done.log}", log=done.log)


def _build_for_android(abi: str, sources: list[Path], options: list[str], out: Path) -> None:
    """In two steps, since zig looks for a C library whenever one command compiles and links."""
    stubs = _bionic_stubs(abi)
    zig = Path(str(distribution("ziglang").locate_file("ziglang/lib")))
    kernel = [zig / f"libc/include/{each}-linux-any" for each in (_KERNEL_HEADERS[abi], "any")]
    compiling = [
        *(each for each in options if not each.startswith(("-l", "-Wl,", "-shared", "-pthread"))),
        *("-c", "-fPIC", "-nostdinc", "-fno-stack-protector", "-femulated-tls"),
        *(f"-isystem{folder}" for folder in (stubs, _BIONIC, zig / "include", *kernel)),
    ]
    if "-c" in options:
        return _zig(abi, [*sources, *compiling], out)
    linking = [each for each in options if each.startswith(("-Wl,", "-shared"))]
    if abi != "x86_64":
        linking.append("-lgcc")  # zig's own routines for division and atomics
    sources = [*sources, _BIONIC / "thread_locals.c"]
    if "-shared" not in options:
        sources.append(_BIONIC / "start.c")
        linking += ["-pie", f"-Wl,--dynamic-linker={TARGETS[abi].linker}"]

    def compiled(index: int, source: Path) -> Path:
        if source.suffix == ".o":
            return source
        _zig(abi, [source, *compiling], made := out.with_name(f"{index}.o"))
        return made

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compiled, count(), sources))
    return _link_for_android(abi, [*objects, *sorted(stubs.glob("*.so")), *linking], out)


def _link_for_android(abi: str, arguments: Sequence[str | Path], out: Path) -> None:
    options = ["-O2", "-nostdlib", "-Wl,-z,max-page-size=16384"]
    _zig(abi, [*arguments, *_target(abi, Libc.ANDROID), *options], out)


def _bionic_stubs(abi: str) -> Path:
    """Standard headers that all include `bionic.h`, and libraries of empty functions to link to."""

    def make(folder: Path) -> None:
        (folder / "sys").mkdir()
        for header in _STANDARD_HEADERS.split():
            (folder / f"{header}.h").write_text("#include <bionic.h>\n")
        for declarations in _BIONIC.glob("lib*.h"):
            text, library = declarations.read_text(), f"{declarations.stem}.so"
            source = folder / f"{declarations.stem}.c"
            source.write_text(
                "".join(f"void {name}(void) {{}}\n" for name in re.findall(_FUNCTION, text))
                + "".join(f"void *{name};\n" for name in re.findall(_VARIABLE, text))
            )
            empty = source.with_suffix(".o")
            _zig(
                abi,
                [source, *_target(abi, Libc.ANDROID), "-c", "-O2", "-fPIC", "-fno-builtin"],
                empty,
            )
            _link_for_android(abi, [empty, "-shared", f"-Wl,-soname,{library}"], folder / library)

    key = (version("ziglang"), tree_digest(_BIONIC), _STANDARD_HEADERS)
    return cached("bionic", abi, key, make)
