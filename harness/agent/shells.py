"""The two worker shells, each wrapped around a runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.agent import guarding
from harness.agent.worker import Worker
from harness.core.toolchain import Libc, compile_program

INCLUDE = Path(__file__).with_name("include")
"""The folder of `harness_worker.h`."""

C_SHELL = Path(__file__).with_name("shell") / "worker.c"
"""Has `main`. With the header, it is all that a worker built by another toolchain needs."""

PYTHON_SHELL = C_SHELL.with_name("harness_worker.py")


def native_worker(
    name: str,
    abi: str,
    sources: Sequence[Path],
    *,
    include: Sequence[Path] = (),
    flags: Sequence[str] = (),
    libc: Libc = Libc.STATIC,
) -> Worker:
    """A worker from sources that implement `harness_worker.h`."""
    if libc == Libc.STATIC:  # into which nothing can be preloaded
        sources, flags = [*sources, guarding.linked(abi)], [*flags, *guarding.LINK_FLAGS]
    program = compile_program(
        name,
        abi,
        [C_SHELL, *sources],
        include=[INCLUDE, *include],
        flags=["-fno-omit-frame-pointer", *flags],  # the shell follows them to print a stack
        libc=libc,
    )
    return Worker(files={name: program}, argv=(f"{{dir}}/{name}",), libc=libc)


def python_worker(
    backend: Path,
    python: str,
    *,
    files: Mapping[str, Path] | None = None,
    env: Mapping[str, str] | None = None,
) -> Worker:
    """A worker that runs `backend` on the device's `python`, with `files` importable beside it."""
    return Worker(
        files={**(files or {}), backend.name: backend, PYTHON_SHELL.name: PYTHON_SHELL},
        argv=(python, "-B", "-u", f"{{dir}}/{PYTHON_SHELL.name}", f"{{dir}}/{backend.name}"),
        env=dict(env or {}),
    )
