"""The environments that choose an OpenCL driver, or a faulty one."""

import subprocess
from pathlib import Path

from harness.adapters.intree.trees import WORKING_TREE
from harness.core.cache import cache_dir, cached
from harness.core.digest import file_digest

VENDORS = Path("/etc/OpenCL/vendors")
DRIVERS = ("pocl", "rusticl")


def environment(driver):
    """A driver's own cache is kept between runs, so that it compiles each kernel once."""
    folder = cache_dir() / "opencl-drivers"
    folder.mkdir(parents=True, exist_ok=True)
    return {
        "OCL_ICD_VENDORS": f"{driver}.icd",
        "RUSTICL_ENABLE": "llvmpipe",
        "POCL_CACHE_DIR": str(folder / "pocl"),
        "MESA_SHADER_CACHE_DIR": str(folder / "mesa"),
        "LSAN_OPTIONS": f"suppressions={Path(__file__).parent}/leaks.txt:print_suppressions=0",
    }


def shim():
    source, api = Path(__file__).with_name("shim.c"), WORKING_TREE / "engine/opencl/api.h"

    def make(folder):
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror"]
        real = ["-Wl,--no-as-needed", "-l:libOpenCL.so.1"]
        command = ["gcc", *flags, f"-I{api.parent}", source, *real, "-o", folder / "shim.so"]
        subprocess.run(command, check=True)

    key = (file_digest(source), file_digest(api))
    return cached("programs", "opencl-shim", key, make) / "shim.so"
