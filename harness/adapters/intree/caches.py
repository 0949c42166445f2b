"""Makes on this host, with no emulator, the CPU cache that another device would accept."""

import platform
from collections.abc import Collection
from pathlib import Path

from harness.adapters.intree.recipe import manifest_of, recipe
from harness.agent.shells import INCLUDE
from harness.core.errors import StageError, UsageError, unknown_name
from harness.core.programs import run_program
from harness.core.toolchain import TARGETS, compile_program

DEFAULT_SOC = "generic"
"""What the engine takes the SoC to be where it can detect none."""

_PACKER = Path(__file__).with_name("packer.c")
_CALLERS_FAULT = (1, 2, 3)  # of engine_status: a bad argument, a missing or an unreadable model


def pack(
    tree: Path,
    artifact: Path,
    out: Path,
    *,
    abi: str,
    soc: str,
    cpu_features: Collection[str] = (),
    max_memory: int | None = None,
) -> None:
    """Write to `out` the cache of `artifact` for the runtime in `tree`, or leave `out` as it was.

    `cpu_features` are words of the device's /proc/cpuinfo. Without them, the cache is for the
    kernels that every phone of the ABI has. `max_memory` bounds the bytes that packing takes.
    """
    if abi not in TARGETS:
        raise unknown_name("ABI", abi, TARGETS)
    # To the packer, 0 is no limit, and a negative number a huge one.
    limit = 0 if max_memory is None else max(max_memory, 1)
    features = " ".join(cpu_features).lower()
    done = run_program(
        "the cache packer", [packer(tree), artifact, out, abi, soc, features, str(limit)]
    )
    if done.status in _CALLERS_FAULT:
        raise UsageError(done.log.strip())
    if done.failed:
        cause = done.log.strip() or f"the packer ended with status {done.status}"
        raise StageError(f"cannot build the cache: {cause}", log=done.log, crashed=done.crashed)


def packer(tree: Path) -> Path:
    """The program, built with the worker's options so that the compiler reuses those objects."""
    if not (manifest := manifest_of(tree)).get("caches"):
        raise UsageError(
            f"the in-tree runtime {manifest['version']} has no caches. They came with 0.4."
        )
    abi = "arm64-v8a" if platform.machine() == "aarch64" else platform.machine()
    name, sources, include, flags = recipe(tree, abi)  # the name is part of an object's key too
    return compile_program(
        name,
        abi,
        [_PACKER, *sources],
        include=[INCLUDE, *include],
        flags=["-fno-omit-frame-pointer", *flags],
    )
