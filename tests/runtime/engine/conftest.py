import platform
from pathlib import Path

import pytest

from harness.adapters.intree.trees import WORKING_TREE
from tests.runtime.engine.driver import Driver, as_shipped, sanitized

HOST_ABI = {"x86_64": "x86_64", "aarch64": "arm64-v8a"}[platform.machine()]

_FEATURES = set(Path("/proc/cpuinfo").read_text().split())
_SETS = {  # best first, each with its word in /proc/cpuinfo
    "avx512_vnni": "avx512_vnni",
    "avx512": "avx512bw",
    "avx2": "avx2",
    "avx_vnni": "avx_vnni",
    "neon_dot": "asimddp",
    "neon": "asimd",
}
HOST_SETS = [isa for isa, feature in _SETS.items() if feature in _FEATURES]
LESSER_SETS = HOST_SETS[1:]
"""The instruction sets that this host has, apart from its best and the portable one."""

# name: (ABI or sanitizers, emulator, instruction set)
TARGETS = {
    "host": (HOST_ABI, (), "best"),
    "host-portable": (HOST_ABI, (), "portable"),
    **{f"host-{isa}": (HOST_ABI, (), isa) for isa in LESSER_SETS},
    "asan": ("address,undefined,float-cast-overflow", None, "best"),
    "asan-portable": ("address,undefined,float-cast-overflow", None, "portable"),
    "tsan": ("thread", None, "best"),
    "arm64": ("arm64-v8a", ("qemu-aarch64", "-cpu", "cortex-a53"), "neon"),
    "arm64-dot": ("arm64-v8a", ("qemu-aarch64", "-cpu", "cortex-a76"), "neon_dot"),
    "armv7": ("armeabi-v7a", ("qemu-arm", "-cpu", "cortex-a9"), "neon"),
    "armv7-without-neon": ("armeabi-v7a", ("qemu-arm", "-cpu", "cortex-a9,neon=off"), "best"),
    "x86-without-avx": ("x86_64", ("qemu-x86_64", "-cpu", "Nehalem"), "best"),
}


@pytest.fixture(scope="session")
def start(require, tmp_path_factory):
    """Starts a driver for one of TARGETS."""

    def driver(target, env=(), tree=WORKING_TREE):
        build, emulator, isa = TARGETS[target]
        if emulator is None:
            require("gcc")
            command = [sanitized(build)]
        else:
            command = [*map(require, emulator[:1]), *emulator[1:], as_shipped(build, tree=tree)]
        return Driver(command, tmp_path_factory.mktemp("engine"), isa, env)

    return driver


@pytest.fixture
def engine(start):
    """The engine under the address and undefined-behaviour sanitizers."""
    with start("asan") as driver:
        yield driver
