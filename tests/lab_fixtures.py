"""One emulated lab for the whole test run."""

import pytest

from harness.core.errors import LabError
from harness.lab.lab import Lab, namespace_trouble
from harness.lab.packages import fetch


@pytest.fixture(scope="session")
def running_lab(tmp_path_factory, require):
    require("apt-get")
    if trouble := namespace_trouble():
        pytest.skip(f"needs the emulated lab: {trouble}")
    try:
        fetch()
    except LabError as error:
        pytest.skip(f"needs `harness lab setup`: {error}")
    lab = Lab(tmp_path_factory.mktemp("lab"))
    with lab.in_use():
        yield lab


@pytest.fixture
def lab(running_lab, monkeypatch):
    """The lab's devices by name. `load_devices`, and any `harness` that the test starts, see them.

    They are shared, so a test leaves them as it found them.
    """
    for name, value in running_lab.environment.items():
        monkeypatch.setenv(name, value)
    return running_lab.devices
