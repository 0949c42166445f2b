import pytest

from harness.core.device import Device, Health
from harness.devices.connect import connect
from harness.devices.health import ailment, read_health

DEVICE = Device(name="phone", transport="adb")


@pytest.mark.parametrize(
    ("health", "kind"),
    [
        (Health(), None),
        (Health(booted=False), "device-booting"),
        (Health(free_bytes=0), "disk-full"),
        (Health(battery_percent=0), "device-battery"),
        (Health(battery_celsius=50), "device-hot"),
        (Health(processor_celsius=50), None),
        (Health(processor_celsius=99), "device-hot"),
    ],
)
def test_only_what_is_known_to_be_wrong_ails_a_device(health, kind):
    assert getattr(ailment(DEVICE, health), "kind", None) == kind


def test_a_board_without_a_battery_is_not_flat():
    said = {"boot": "", "df": "", "booted": "1", "battery": "  present: false\n  level: 0"}
    assert read_health(said) == Health()


def test_a_phones_battery_is_read(own):
    with connect(own("pixel8")) as connection:
        connection.run("dumpsys battery set level 7; dumpsys battery set temp 412")
        health = connection.health()
        connection.run("dumpsys battery reset")
    assert (health.battery_percent, health.battery_celsius, health.booted) == (7, 41.2, True)
