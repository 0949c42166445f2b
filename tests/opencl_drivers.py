"""The two real OpenCL drivers, as the `env` of a device."""

from pathlib import Path

import pytest

from harness.core.cache import cache_dir

_VARIABLES = {"pocl": {}, "rusticl": {"RUSTICL_ENABLE": "llvmpipe"}}
DRIVERS = tuple(_VARIABLES)


def driver_env(name):
    if not Path(f"/etc/OpenCL/vendors/{name}.icd").exists():
        pytest.skip(f"needs the OpenCL driver {name}")
    kept = str(cache_dir() / "opencl" / name)  # compiling is most of a first run
    return {
        "OCL_ICD_VENDORS": f"{name}.icd",
        "POCL_CACHE_DIR": kept,
        "MESA_SHADER_CACHE_DIR": kept,
        **_VARIABLES[name],
    }
