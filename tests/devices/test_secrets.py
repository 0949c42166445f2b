"""A device's `env` and its passwords show nowhere."""

import threading
from shlex import quote

import pytest

from harness.config.devices import read_devices
from harness.core.device import Device
from harness.core.errors import HarnessError, LabError
from harness.devices.connect import connect, open_link
from harness.devices.connection import Connection
from harness.devices.recovery import restart
from tests.devices.test_connection import eventually

SECRET = "opensesame41"


@pytest.mark.parametrize("name", ["local", "pixel8", "armv7-board"])
def test_env_reaches_a_program_through_no_command_line_or_file(own, name, tmp_path):
    commands = []

    def recording(device):
        link = open_link(device)
        run = link.run
        link.run = lambda command, *rest: commands.append(command) or run(command, *rest)
        return link

    (tmp_path / "length").write_text('#!/bin/sh\necho "${#LICENCE}"')
    device = own(name, env={"LICENCE": SECRET})
    with Connection(device, recording, threading.Event()) as connection:
        root = connection.workdir
        connection.spawn(["sh", "-c", 'echo "${#LICENCE}"'], cwd=root, log=f"{root}/log")
        assert int(eventually(lambda: connection.read(f"{root}/log"))) == len(SECRET)
        assert int(connection.call(tmp_path / "length").text) == len(SECRET)
        assert not any(SECRET in command for command in commands)
        assert connection.run(f"grep -r {SECRET} {quote(root)}").status == 1


def test_what_a_device_says_is_masked_in_errors_and_system_logs(own):
    with connect(own("pixel8", env={"LICENCE": SECRET})) as phone:
        since = phone.health().clock
        phone.run(f"log LICENCE={SECRET}")
        assert "LICENCE=[secret]" in phone.system_logs(since)["logcat.log"]
        with pytest.raises(LabError) as error:
            phone.spawn(["true"], cwd=f"/{SECRET}", log="log")
    assert SECRET not in f"{error.value} {error.value.log} {phone.device!r}"


def test_a_failed_power_cycle_does_not_quote_its_command(caplog):
    device = Device(name="board", transport="local", power_cycle=f"false -P {SECRET}")
    assert restart(device, threading.Event()) is None
    assert "exit status 1" in caplog.text
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    "keys",
    [
        "env: A={}",
        "env: [A={}]",
        "env: {{A: [{}]}}",
        "env: {{A={}: x}}",
        "password_env: {}!",
        "password_env: {}",
    ],
)
def test_a_secret_in_the_wrong_place_is_not_echoed(tmp_path, monkeypatch, keys):
    monkeypatch.setenv("HOME", str(tmp_path))
    typed = "mistypedword"
    entry = f"{{transport: ssh, host: 127.0.0.1, {keys.format(typed)}}}"
    (tmp_path / "devices.yaml").write_text(f"devices: {{board: {entry}}}")
    with pytest.raises(HarnessError, match="env") as error:
        connect(read_devices(tmp_path / "devices.yaml")["board"])
    assert typed not in str(error.value)
