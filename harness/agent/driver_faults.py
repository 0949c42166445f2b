"""Faults of the GPU driver, as the environment that the agent gives to workers under them.

They work through the OpenCL loader, so they touch no file of the device's. Android has no loader.
"""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from harness.core.device import DeviceFacts
from harness.core.scenario import Fault
from harness.core.toolchain import Libc, compile_program

_LAYER = Path(__file__).with_name("image_fault.c")


def driver_environment(
    facts: DeviceFacts,
    faults: Collection[Fault],
    folder: str,
    stage: Callable[[Mapping[str, Path]], str],
) -> list[str]:
    """`folder` is one on the device that lists no driver."""
    environment = []
    if Fault.NO_DRIVER in faults:
        environment += [f"OCL_ICD_VENDORS={folder}", "OCL_ICD_FILENAMES="]
    if Fault.NO_IMAGE_KERNELS in faults and facts.driver_libc == Libc.GLIBC:
        layer = compile_program("layer.so", facts.abi, [_LAYER], flags=["-shared"], libc=Libc.GLIBC)
        environment.append(f"OPENCL_LAYERS={stage({layer.name: layer})}/{layer.name}")
    return environment
