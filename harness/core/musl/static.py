"""Links static programs to the part of zig's musl that they use.

Left to itself, zig first compiles all of musl: a thousand files, with a process for each. The
quarter that `needed.txt` lists is compiled here with zig's own options, by a few processes.
"""

import os
import shlex
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import tree_digest
from harness.core.errors import StageError
from harness.core.zig import Zig, is_for_linker, zig_folder, zig_version

MUSL = Path(__file__).parent

_C_OPTIONS = """
    -std=c99 -ffreestanding -fexcess-precision=standard -frounding-math -ffp-contract=off
    -fno-strict-aliasing -fno-builtin -ffunction-sections -fdata-sections -Wa,--noexecstack
    -D_XOPEN_SOURCE=700 -Os -g0 -w -Qunused-arguments
"""
_ZIG_OPTIONS = """
    -OReleaseFast -fstrip -fno-builtin -ffunction-sections -fdata-sections
    -fno-omit-frame-pointer -lc
"""
_IN_ZIG = ("c", "compiler_rt")  # what zig has rewritten in its own language; searched in this order
_BATCH = 48  # files for one process


@dataclass(frozen=True)
class StaticBuilder:
    triple: str
    cpu: tuple[str, ...]  # the option that chooses the processor, if there is one
    zig: Zig

    def build(self, files: list[Path], options: list[str], out: Path) -> None:
        linking = [each for each in options if is_for_linker(each) and each != "-lm"]
        compiling = [each for each in options if not is_for_linker(each)]
        sources = [each for each in files if each.suffix != ".o"]
        compiled, objects = out.with_name("program.o"), [it for it in files if it not in sources]
        with ThreadPoolExecutor() as pool:
            archives = pool.submit(self.archives)
            self.zig.make(["cc", *self._target, "-c", "-g0", *sources, *compiling], compiled)
        link: list[str | Path] = ["cc", *self._target, "-static", "-O2", compiled, *objects]
        link += linking
        try:
            self.zig.make([*link, "-nostdlib", *archives.result()], out)
        except StageError as error:
            if "undefined" not in error.log:
                raise
            self.zig.make(link, out)  # a commit under test may use more of musl than is listed
        compiled.unlink()

    def archives(self) -> list[Path]:
        key = (zig_version(), self._target, tree_digest(MUSL))
        folder = cached("musl", self.triple, key, self._make)
        return [folder / f"{name}.a" for name in ("musl", *_IN_ZIG)]

    @property
    def _target(self) -> list[str]:
        return ["-target", self.triple, *self.cpu]

    def _make(self, folder: Path) -> None:
        musl, arch = zig_folder() / "lib/libc/musl", self.triple.partition("-")[0]
        headers = (f"arch/{arch}", "arch/generic", "src/include", "src/internal", "include")
        cc = ["cc", *self._target, "-c", *_C_OPTIONS.split(), *(f"-I{musl / it}" for it in headers)]
        sources = [musl / "crt/crt1.c", *_needed(musl / "src", arch)]
        (parts := folder / "parts").mkdir()
        # An object is written beside its source, so each is compiled by way of a file in here.
        stubs = {f"{it.parent.name}-{it.name}": it for it in sources if it.suffix == ".c"}
        for name, source in stubs.items():
            (parts / name).write_bytes(b'#include "%s"\n' % os.fsencode(source))
        names, compiler = list(stubs), self._compiler_proper(cc, sources[0], parts)
        steps = [
            *(
                [
                    *("build-lib", zig_folder() / f"lib/{name}.zig", f"-femit-bin=../{name}.a"),
                    *(*self._target, *_ZIG_OPTIONS.split()),
                ]
                for name in reversed(_IN_ZIG)  # the slowest first
            ),
            *([*compiler, *names[at : at + _BATCH]] for at in range(0, len(names), _BATCH)),
            [*cc, *(it for it in sources if it.suffix != ".c"), "-o", "assembled.o"],
        ]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda step: self.zig.run(step, parts), steps))
        objects = sorted(each.name for each in parts.glob("*.o"))
        self.zig.run(["ar", "rcs", "../musl.a", *objects], parts)
        shutil.rmtree(parts)

    def _compiler_proper(self, cc: list[str], source: Path, folder: Path) -> list[str]:
        """What `cc` would start for one file. Unlike `cc`, that takes many in one process."""
        command = self.zig.run([*cc, source, "-o", "any.o", "-###"], folder).splitlines()[-1]
        words = shlex.split(command)
        return ["clang", *words[1 : words.index("-o")]]


def _needed(root: Path, arch: str) -> Iterator[Path]:
    """A processor's own file takes the place of the general one."""
    for line in (MUSL / "needed.txt").read_text("ascii").splitlines():
        folder, _, names = line.partition("#")[0].partition(":")
        for name in names.split():
            own = sorted(root.glob(f"{folder}/{arch}/{name}.*"))
            yield from own or root.glob(f"{folder}/{name}.c")
