import pytest

from tests.runtime.engine.opencl.drivers import VENDORS, environment, shim


@pytest.fixture(scope="session")
def start_on(start):
    """Starts the sanitized engine on a driver, behind the shim."""

    def engine(driver="pocl", target="asan", **env):
        if not (VENDORS / f"{driver}.icd").exists():
            pytest.skip(f"needs the OpenCL driver {driver}")
        return start(target, environment(driver) | {"ENGINE_OPENCL_LIBRARY": str(shim())} | env)

    return engine
