import os
import subprocess
import sys
from pathlib import Path

import paramiko
import psutil
import pytest

from harness.core.toolchain import compile_program
from harness.devices.connect import connect
from harness.lab import mishaps
from harness.lab.lab import Lab

HARNESS = [sys.executable, "-c", "from harness.cli import main; main()"]
VSOCK = """
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
int main(void) { return printf("%d", socket(AF_VSOCK, SOCK_STREAM, 0) < 0 ? errno : 0) < 0; }
"""


@pytest.fixture(autouse=True)
def no_outer_lab(monkeypatch):
    monkeypatch.delenv("HARNESS_LAB", raising=False)


def test_the_phone_is_as_strict_as_android(lab):
    with connect(lab["pixel8"]) as phone:
        assert phone.run("id -un").text == "shell\n"
        assert phone.run("cd /data/local/tmp && touch plain").status == 0
        for denied in ("ln plain link", "mkfifo fifo", "touch /tmp/a", "touch /dev/shm/a", "awk"):
            assert phone.run(f"cd /data/local/tmp && {denied}").status, denied


def test_adbd_is_confined_to_a_network_of_its_own_without_vsock(lab, running_lab, tmp_path):
    (tmp_path / "vsock.c").write_text(VSOCK)
    with connect(lab["pixel8"]) as phone:
        program = compile_program("vsock", phone.facts.abi, [tmp_path / "vsock.c"])
        assert phone.run(phone.stage({"vsock": program}) + "/vsock").text == "97"
        network = phone.run("readlink /proc/self/ns/net").text.strip()
    assert network.startswith("net:")
    assert network != str(Path("/proc/self/ns/net").readlink())
    socket = Path(lab["pixel8"].adb_server.removeprefix("localfilesystem:"))
    assert socket.parent.stat().st_mode & 0o077 == 0
    (server,) = [p for p in mishaps.processes(running_lab, "adb-server") if p.name() == "adb"]
    assert Path(f"/proc/{server.pid}/root/dev/null").exists()
    assert not Path(f"/proc/{server.pid}/root/dev/bus/usb").exists()


def test_the_armv7_board_has_no_sftp(lab):
    board = lab["armv7-board"]
    with paramiko.SSHClient() as client:
        client.load_host_keys(board.known_hosts)
        client.connect(board.host, board.port, board.user, key_filename=str(board.key))
        with pytest.raises((paramiko.SSHException, EOFError)):
            client.open_sftp()


def test_a_second_lab_without_binfmt_uses_launchers_and_stays_until_down(lab, tmp_path):
    second = Lab(tmp_path, binfmt=False)
    second.up()
    try:
        everything = second.process().children(recursive=True)
        board = second.devices["armv7-board"]
        with second.in_use(), connect(board) as connection:
            assert connection.facts.abi == "armeabi-v7a"
            assert connection.run(f"{board.launcher[0]} --version").text.startswith("qemu-arm")
        assert second.devices
    finally:
        assert second.down()
    assert not second.devices
    assert not any(each.is_running() for each in everything)
    assert not second.down()
    connect(lab["pixel8"]).close()


def test_run_finds_its_own_environment_and_passes_on_signals_and_the_status(running_lab, home):
    script = 'trap "exit 7" TERM; command -v python; while :; do sleep 0.1; done'
    with subprocess.Popen(
        [*HARNESS, "lab", "run", "--", "sh", "-c", script],
        env={**os.environ, "PATH": os.defpath},
        stdout=subprocess.PIPE,
        text=True,
    ) as run:
        try:
            assert run.stdout.readline().startswith(sys.prefix)
            assert Lab(home / "lab").devices
        finally:
            run.terminate()
    assert run.returncode == 7
    assert not Lab(home / "lab").process()


def test_a_lab_ends_with_the_run_that_started_it_even_if_that_is_killed(running_lab, home):
    command = [*HARNESS, "lab", "run", "--", "sh", "-c", "echo; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        everything = Lab(home / "lab").process().children(recursive=True)
        run.kill()
    assert not psutil.wait_procs(everything, timeout=30)[1]
    assert not Lab(home / "lab").devices


def test_run_names_a_program_that_does_not_exist():
    done = subprocess.run(
        [*HARNESS, "lab", "run", "--", "nonesuch"], capture_output=True, text=True
    )
    assert (done.returncode, "no such program" in done.stderr) == (2, True)
