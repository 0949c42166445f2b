"""What a device's OpenCL drivers offer. Only a program that loads them can tell."""

from pathlib import Path

from harness.core.device import Gpu
from harness.core.errors import NotApplicableError
from harness.core.toolchain import Libc, compile_program
from harness.devices.connection import Connection
from harness.devices.probing import VENDOR_OPENCL

_SOURCE = Path(__file__).with_name("gpus.c")
_LIBRARIES = ("libOpenCL.so.1", "libOpenCL.so", *VENDOR_OPENCL)


def probe_gpus(connection: Connection) -> tuple[Gpu, ...] | None:
    """None if the device cannot be asked, or if a driver dies of the question."""
    facts = connection.facts
    if facts.driver_libc == Libc.STATIC:
        return () if facts.android else None
    try:
        program = compile_program(
            "gpus", facts.abi, [_SOURCE], flags=["-ldl"], libc=facts.driver_libc
        )
    except NotApplicableError:
        return None
    done = connection.call(program, *_LIBRARIES)
    rows = [line.split("\t") for line in done.text.splitlines() if line.startswith("device\t")]
    if done.status or any(len(row) != len(Gpu.model_fields) + 1 for row in rows):
        return None
    return tuple(
        Gpu.model_validate(dict(zip(Gpu.model_fields, map(str.strip, row[1:]), strict=True)))
        for row in rows
    )
