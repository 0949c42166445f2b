import platform

import pytest

from tests.runtime.engine.driver import Driver, as_shipped, sanitized

HOST_ABI = {"x86_64": "x86_64", "aarch64": "arm64-v8a"}[platform.machine()]

# name: (ABI or sanitizers, emulator, instruction set)
TARGETS = {
    "host": (HOST_ABI, (), "best"),
    "host-portable": (HOST_ABI, (), "portable"),
    "asan": ("address,undefined,float-cast-overflow", None, "best"),
    "asan-portable": ("address,undefined,float-cast-overflow", None, "portable"),
    "tsan": ("thread", None, "best"),
    "arm64": ("arm64-v8a", ("qemu-aarch64", "-cpu", "cortex-a53"), "neon"),
    "arm64-dot": ("arm64-v8a", ("qemu-aarch64", "-cpu", "cortex-a76"), "neon_dot"),
    "armv7": ("armeabi-v7a", ("qemu-arm", "-cpu", "cortex-a7"), "neon"),
    "x86-without-avx": ("x86_64", ("qemu-x86_64", "-cpu", "Nehalem"), "best"),
}


@pytest.fixture(scope="session")
def start(require, tmp_path_factory):
    """Starts a driver for one of TARGETS."""

    def driver(target, env=()):
        build, emulator, isa = TARGETS[target]
        if emulator is None:
            require("gcc")
            command = [sanitized(build)]
        else:
            command = [*map(require, emulator[:1]), *emulator[1:], as_shipped(build)]
        return Driver(command, tmp_path_factory.mktemp("engine"), isa, env)

    return driver


@pytest.fixture
def engine(start):
    """The engine under the address and undefined-behaviour sanitizers."""
    with start("asan") as driver:
        yield driver
