import pytest

from harness.core.device import Device


@pytest.fixture
def own(lab, tmp_path):
    """Gives a device of the lab, or `local`, with a working folder that is this test's alone."""

    def device(name, **changes):
        found = lab.get(name) or Device(name=name, transport="local")
        place = {"adb": "/data/local/tmp", "ssh": "~", "local": tmp_path}[found.transport]
        return found.but(**{"workdir": f"{place}/it's {tmp_path.name}", **changes})

    return device
