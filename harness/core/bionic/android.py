"""Compiles against the declarations in this folder, and links to stubs that are made from them."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import tree_digest
from harness.core.zig import Zig, is_for_linker, zig_folder, zig_version

BIONIC = Path(__file__).parent

# clang's name for each ABI on Android 7, zig's, and that of the kernel's headers.
_NAMES = {
    "x86_64": ("x86_64-linux-android24", "x86_64-linux-android", "x86"),
    "arm64-v8a": ("aarch64-linux-android24", "aarch64-linux-android", "aarch64"),
    "armeabi-v7a": ("armv7a-linux-androideabi24", "arm-linux-androideabi", "arm"),
}
_STANDARD_HEADERS = """
    ctype dirent dlfcn errno fcntl inttypes math pthread sched setjmp signal stdio stdlib string
    strings time ucontext unistd sys/auxv sys/file sys/mman sys/resource sys/sendfile sys/stat
    sys/syscall
"""
_FUNCTION = re.compile(r"(?m)^[\w *]+?(\w+)\(")
_VARIABLE = re.compile(r"(?m)^extern .*?(\w+);")


@dataclass(frozen=True)
class AndroidBuilder:
    """It compiles with zig's bare clang, as `zig cc` wants a C library, and gives ARMv7 no FPU."""

    abi: str
    linker: str
    zig: Zig

    def build(self, sources: list[Path], options: list[str], out: Path) -> None:
        stubs = cached("bionic", self.abi, (zig_version(), tree_digest(BIONIC)), self._stubs)
        linking = [each for each in options if each.startswith(("-Wl,", "-shared"))]
        compiling = [each for each in options if not is_for_linker(each)]
        sources = [*sources, BIONIC / "thread_locals.c"]
        if "-shared" not in options:
            sources.append(BIONIC / "start.c")
            linking += ["-pie", f"-Wl,--dynamic-linker={self.linker}"]
        if self.abi == "armeabi-v7a":
            linking.append("-lgcc")  # by that name, zig gives its own routines for division

        def compiled(index: int) -> Path:
            made = out.with_name(f"{index}.o")
            self._compile(sources[index], [*compiling, f"-isystem{stubs}"], made)
            return made

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compiled, range(len(sources))))
        self._link([*objects, *sorted(stubs.glob("*.so")), *linking], out)

    def _stubs(self, folder: Path) -> None:
        """Standard headers that all include `bionic.h`, and libraries of empty functions."""
        (folder / "sys").mkdir()
        for header in _STANDARD_HEADERS.split():
            (folder / f"{header}.h").write_text("#include <bionic.h>\n")
        for declarations in BIONIC.glob("lib*.h"):
            text, stem = declarations.read_text(), folder / declarations.stem
            source, empty, library = map(stem.with_suffix, (".c", ".o", ".so"))
            source.write_text(
                "".join(f"void {name}(void) {{}}\n" for name in _FUNCTION.findall(text))
                + "".join(f"void *{name};\n" for name in _VARIABLE.findall(text))
            )
            self._compile(source, ["-fno-builtin"], empty)
            self._link([empty, "-shared", f"-Wl,-soname,{library.name}"], library)

    def _compile(self, source: Path, options: Sequence[str], out: Path) -> None:
        triple, _, kernel = _NAMES[self.abi]
        zig = zig_folder() / "lib"
        uapi = [zig / f"libc/include/{each}-linux-any" for each in (kernel, "any")]
        headers = [f"-isystem{folder}" for folder in (zig / "include", BIONIC, *uapi)]
        # Out of line, atomics would be calls into the NDK's own support library.
        atomics = ["-mno-outline-atomics"] if self.abi == "arm64-v8a" else []
        fixed = [f"--target={triple}", "-c", "-g", "-fPIC", "-nostdinc", "-fno-stack-protector"]
        self.zig.make(["clang", source, *fixed, *atomics, *headers, *options], out)

    def _link(self, arguments: Sequence[str | Path], out: Path) -> None:
        options = ["-target", _NAMES[self.abi][1], "-O2", "-nostdlib", "-Wl,-z,max-page-size=16384"]
        self.zig.make(["cc", *options, *arguments], out)
