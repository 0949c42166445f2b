import pytest

from harness.core.errors import UsageError
from harness.devices.ownership import MARKER
from harness.lab.folder import claim
from harness.lab.lab import Lab
from harness.lab.phone import serial_number

NAMES = ("devices.yaml", "logs/today", "pid", "control.lock", "pixel8/system/properties", MARKER)


@pytest.mark.parametrize("name", NAMES)
def test_a_folder_that_holds_a_users_file_is_left_as_it_is(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    assert not Lab(tmp_path).down()
    with pytest.raises(UsageError, match=f"holds {name.partition('/')[0]}.*HARNESS_LAB"):
        Lab(tmp_path).up()
    assert (sorted(tmp_path.rglob("*")), (tmp_path / name).read_text()) == (before, "mine")


def test_the_folder_of_the_first_release_is_known_by_its_phone(tmp_path):
    (tmp_path / "pixel8/system").mkdir(parents=True)
    serial = serial_number(tmp_path / "pixel8")
    (tmp_path / "pixel8/system/properties").write_text(f"ro.serialno={serial}\n")
    claim(tmp_path)
    assert (tmp_path / MARKER).exists()
