import socket
import socketserver
import threading

import pytest

from harness.core.device import Device
from harness.core.errors import LabError, UsageError
from harness.devices.adb import serial_at
from harness.devices.adb_server import server_address
from harness.devices.connect import connect


@pytest.fixture(autouse=True)
def no_settings_of_the_users(monkeypatch):
    for name in ("SERVER_HOST", "SERVER_ADDRESS", "SERVER_PORT"):
        monkeypatch.delenv(f"ANDROID_ADB_{name}", raising=False)
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)


def phone(**keys):
    return Device(name="phone", transport="adb", **keys)


@pytest.fixture
def listing():
    """A server that only lists phones, in states that the emulated one cannot be put in."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            if self.request.recv(99):
                self.request.sendall(f"OKAY{len(server.text):04x}{server.text}".encode())

    def serve(text):
        server.text = text
        return f"tcp:127.0.0.1:{server.server_address[1]}"

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield serve
        server.shutdown()


@pytest.mark.parametrize("match", [{}, {"model": "pixel_8"}, {"api": "34", "ro.boot.qemu": "1"}])
def test_a_phone_is_found_by_its_properties(lab, match):
    connect(lab["pixel8"]).close()
    with connect(phone(match=match)) as connection:
        assert connection.facts.model == "Pixel 8"


def test_another_model_is_not_taken_instead(lab):
    with pytest.raises(LabError, match=r'no phone with model "Pixel 9".*harness lab run'):
        connect(phone(match={"model": "Pixel 9"}))


def test_android_serial_narrows_only_an_entry_that_names_no_phone(lab, monkeypatch):
    monkeypatch.setenv("ANDROID_SERIAL", "another")
    connect(lab["pixel8"]).close()
    with pytest.raises(LabError, match='serial "another"'):
        connect(phone())


def test_an_address_where_nothing_listens_is_named(lab):
    with pytest.raises(LabError, match=r"127\.0\.0\.1:5599.*wireless debugging"):
        connect(phone(address="127.0.0.1:5599"))  # inside the lab's own network


@pytest.mark.parametrize(
    ("text", "kind", "cure"),
    [
        ("A1\tunauthorized\n", "device-unauthorized", "accept the debugging prompt"),
        ("A1\tno permissions (missing udev rules?); see [x]\n", "device-unauthorized", "udev"),
        ("A1\toffline\n", "device-unreachable", "Plug it in again"),
        ("", "device-unreachable", "adb sees none"),
        ("A1\tdevice\nB2\tdevice\n", "lab-fault", r"2 phones fit \(A1, B2\)"),
    ],
)
def test_each_state_has_its_cure(listing, text, kind, cure):
    with pytest.raises(LabError, match=cure) as error:
        connect(phone(adb_server=listing(text)))
    assert error.value.kind == kind


def test_an_adbd_that_gives_no_exit_status_is_refused(listing):
    with pytest.raises(LabError, match="older than Android 7"):
        connect(phone(adb_server=listing("A1\tdevice\n")))  # also its answer about features


@pytest.mark.parametrize(
    ("address", "serial"),
    [
        ("tablet.lab", "tablet.lab:5555"),
        ("fd00::17", "[fd00::17]:5555"),
        ("[fd00::17]:4000", "[fd00::17]:4000"),
        ("adb-A1-x._adb-tls-connect._tcp", "adb-A1-x._adb-tls-connect._tcp"),
    ],
)
def test_an_address_is_known_by_adbs_name_for_it(address, serial):
    assert serial_at(address) == serial


def test_a_missing_server_is_named(tmp_path):
    with pytest.raises(LabError, match="no adb server answers"):
        connect(phone(adb_server=f"localfilesystem:{tmp_path}/s"))


def test_a_silent_server_meets_a_deadline(monkeypatch):
    monkeypatch.setattr("harness.devices.adb._DEADLINE", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(LabError) as error:
        connect(phone(adb_server=f"tcp:127.0.0.1:{silent.getsockname()[1]}"))
    assert error.value.kind == "device-timeout"


def test_the_server_is_where_adbs_variables_say(monkeypatch):
    monkeypatch.delenv("ADB_SERVER_SOCKET", raising=False)
    assert server_address(phone()) == ("127.0.0.1", 5037)
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", "6000")
    monkeypatch.setenv("ANDROID_ADB_SERVER_ADDRESS", "rack")
    assert server_address(phone()) == ("rack", 6000)
    monkeypatch.setenv("ADB_SERVER_SOCKET", "tcp:7000")
    assert server_address(phone()) == ("127.0.0.1", 7000)
    assert server_address(phone(adb_server="tcp:[::1]:1")) == ("::1", 1)
    assert server_address(phone(adb_server="localabstract:adb")) == "\0adb"
    with pytest.raises(UsageError, match="tcp:HOST:PORT"):
        server_address(phone(adb_server="rack"))
