"""What real phones do that the plain emulated one does not."""

import os
import threading
from shlex import quote

import pytest

from harness.config.devices import read_devices
from harness.core.device import Device, Screen
from harness.core.errors import LabError
from harness.devices import adb, probing
from harness.devices.adb_server import server_address
from harness.devices.connect import connect
from harness.devices.recovery import restart
from harness.devices.scanning import scan
from harness.devices.screen import read_screen
from tests.devices.test_connection import eventually


@pytest.fixture
def quirky(own):
    device = own("quirky-phone")

    def listed_twice():
        return sum(each.ready for each in adb.attached("test", server_address(device))) == 2

    eventually(listed_twice)
    return device


def test_files_are_staged_and_checked_without_sha256sum(quirky, tmp_path):
    (tmp_path / "model").write_bytes(b"whole")
    with connect(quirky) as phone:
        assert phone.run("command -v sha256sum").status
        path = phone.stage({"model": tmp_path / "model"}) + "/model"
        phone.stage({"model": tmp_path / "model"})
        assert phone.pushed_bytes == 5
        phone.run(f"echo -n holed >{quote(path)}")
        phone.stage({"model": tmp_path / "model"})
        assert phone.read(path) == b"whole"


def test_an_android_that_is_too_old_is_refused_before_all_else():
    said = {"properties": "[ro.build.version.sdk]: [23]"}
    with pytest.raises(LabError, match=r"API level 23.*Android 7"):
        probing.read_facts(Device(name="old", transport="adb"), said)


def test_a_phone_that_is_listed_twice_is_one_phone(quirky, tmp_path, monkeypatch):
    monkeypatch.setenv("ADB_SERVER_SOCKET", quirky.adb_server)
    with connect(quirky) as phone:
        unit = phone.facts.unit
    for keys in ({}, {"serial": unit}, {"address": "localhost:5556"}):
        device = Device(name="mine", transport="adb", **keys)
        with connect(device) as phone:
            assert phone.facts.unit == unit
        (tmp_path / "known.yaml").write_text(f"devices: {{mine: {keys | {'transport': 'adb'}}}}")
        assert scan(tmp_path / "known.yaml") == []
    assert scan(tmp_path / "new.yaml") == ["quirky"]
    assert read_devices(tmp_path / "new.yaml")["quirky"].address == "127.0.0.1:5556"


def test_the_quirky_phone_comes_back_after_a_reboot(quirky):
    restart(quirky, threading.Event()).close()


def test_the_cable_is_preferred_and_twins_with_one_serial_number_stay_two(monkeypatch):
    boots = {"10.0.0.2:4001": 1, "adb-A1-x._adb-tls-connect._tcp": 1, "A1": 1, "emulator-5554": 2}

    def shell(name, server, serial, *_):
        return adb.Completed(0, f"[ro.serialno]: [A1]\n@@boot\n{boots[serial]}\n".encode())

    monkeypatch.setattr(adb, "_shell", shell)
    phones = adb.distinct("test", "", [adb.AdbListing(serial, "device") for serial in boots])
    assert [each.serials for each in phones] == [tuple(boots)[2::-1], ("emulator-5554",)]


def test_pages_and_cores_are_probed(quirky, own):
    with connect(quirky) as phone:
        usable = os.sched_getaffinity(0)
        assert phone.facts.page_size == 16384
        assert phone.facts.cores == os.cpu_count() + 1  # the last is offline
        assert list(phone.facts.cpus) == sorted(usable, key=lambda core: (core != 0, -core))
    with connect(own("small-board")) as board:  # which has no getconf
        assert board.facts.page_size == os.sysconf("SC_PAGESIZE")


def test_a_screen_that_cannot_be_turned_on_is_recorded_and_warned_of(quirky, caplog):
    with connect(quirky) as phone:
        with phone.awake():
            pass
        assert (phone.facts.screen, phone.facts.may_have_slept) == (Screen.OFF, True)
        assert phone.own_folders("screen") == []
    assert "Security settings" in caplog.text


def test_a_screen_that_went_dark_in_the_middle_is_not_taken_for_on(own):
    with connect(own("pixel8")) as phone:
        with phone.awake():
            phone.run("input keyevent KEYCODE_SLEEP; input keyevent KEYCODE_WAKEUP")
        assert phone.facts.screen == Screen.OFF
        phone.run("input keyevent KEYCODE_SLEEP")
        with phone.awake():
            pass
        assert (phone.facts.screen, phone.facts.may_have_slept) == (Screen.ON, False)


@pytest.mark.parametrize(
    ("before", "after", "screen"),
    [
        ("mWakefulness=Awake", "mWakefulness=Dozing", Screen.OFF),
        ("mWakefulness=Awake", "", Screen.UNKNOWN),
        ("mWakefulness=Asleep", "", Screen.OFF),
        ("getWakefulnessLocked()=Awake", "mWakefulness=1\nmWakefulness=Awake", Screen.ON),
    ],
)
def test_a_screen_is_on_only_if_both_readings_say_so(before, after, screen):
    assert read_screen(before, after) == screen


@pytest.mark.parametrize("name", ["pixel8", "quirky-phone"])
def test_an_emulated_phone_lets_no_process_read_anothers_limits(own, name):
    with connect(own(name)) as phone:
        assert phone.run("ulimit -n").status == 0
        assert "Permission denied" in phone.run("prlimit -P $$ -n").complaint
