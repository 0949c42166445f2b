"""Builds shim.c, and puts it in front of a driver."""

import subprocess
from pathlib import Path

from harness.adapters.intree.trees import WORKING_TREE
from harness.core.cache import cached
from harness.core.digest import file_digest
from tests.opencl_drivers import driver_env


def _library():
    source, api = Path(__file__).with_name("shim.c"), WORKING_TREE / "engine/opencl/api.h"

    def make(folder):
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror"]
        real = ["-Wl,--no-as-needed", "-l:libOpenCL.so.1"]
        command = ["gcc", *flags, f"-I{api.parent}", source, *real, "-o", folder / "shim.so"]
        subprocess.run(command, check=True)

    key = (file_digest(source), file_digest(api))
    return cached("programs", "opencl-shim", key, make) / "shim.so"


def shimmed_env(driver):
    return driver_env(driver) | {
        "ENGINE_OPENCL_LIBRARY": str(_library()),
        "LSAN_OPTIONS": f"suppressions={Path(__file__).parent}/leaks.txt:print_suppressions=0",
    }
