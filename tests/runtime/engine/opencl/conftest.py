import pytest

from tests.runtime.engine.opencl.shim import shimmed_env


@pytest.fixture(scope="session")
def start_on(start, require):
    """Starts the sanitized engine on a driver, behind the shim."""

    def engine(driver="pocl", **changes):
        require("gcc")
        return start("asan", shimmed_env(driver) | changes)

    return engine
