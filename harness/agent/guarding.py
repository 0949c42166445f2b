"""Putting a worker under the guard allocator: linked into a static one, or else preloaded."""

from pathlib import Path

from harness.agent.worker import Worker
from harness.core.device import DeviceFacts
from harness.core.errors import NotApplicableError
from harness.core.toolchain import Libc, compile_program

_SOURCE = Path(__file__).with_name("guard") / "guard.c"
_FLAGS = ("-fno-builtin", "-std=gnu11")  # or the compiler makes calloc a call of itself
_WRAPPED = (
    *("malloc", "calloc", "realloc", "reallocarray", "free", "malloc_usable_size"),
    *("posix_memalign", "memalign", "aligned_alloc"),
)
LINK_FLAGS = tuple(f"-Wl,--wrap={name}" for name in _WRAPPED)

UNGUARDED = (
    "the worker cannot be guarded: nothing can be preloaded into a static program, and one with an "
    "allocator of its own does not call the guard"
)


def linked(abi: str) -> Path:
    """An object for a static program, which takes `LINK_FLAGS` with it."""
    return compile_program("guard.o", abi, [_SOURCE], flags=[*_FLAGS, "-c", "-DGUARD_LINKED"])


def preloaded(worker: Worker, facts: DeviceFacts) -> Path | None:
    """The library for this worker, if it can load one."""
    if worker.runs:
        raise NotApplicableError("a program that the worker only starts cannot be guarded")
    if (libc := worker.libc or _libc(worker, facts)) == Libc.STATIC:
        return None
    flags = [*_FLAGS, "-shared", "-fPIC", "-ldl"]
    return compile_program("libguard.so", facts.abi, [_SOURCE], flags=flags, libc=libc)


def _libc(worker: Worker, facts: DeviceFacts) -> Libc:
    """The program itself tells, since an emulated phone runs Linux's. Else it is the device's."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    if worker.program:
        with worker.program.open("rb") as file:
            try:
                loaders = b"".join(it.data() for it in ELFFile(file).iter_segments("PT_INTERP"))
            except ELFError:  # a script that starts the real worker
                pass
            else:
                glibc = Libc.GLIBC if b"/ld-linux" in loaders else Libc.STATIC
                return Libc.ANDROID if b"/linker" in loaders else glibc
    return Libc.GLIBC if facts.glibc else Libc.ANDROID if facts.android else Libc.STATIC
