"""`devices`, `queue`, `cancel`, `--resume` and `doctor`, as a user types them."""

import json
import shlex
import subprocess
import sys
import time

import pytest

from harness.lab.lab import namespace_trouble
from harness.scheduler.leases.lease import turns
from harness.store.results import Store
from tests import toy

HARNESS = [sys.executable, "-m", "harness"]


def test_a_run_is_seen_cancelled_and_resumed_without_repeating_a_case(cli, tmp_path):
    (tmp_path / "suite.yaml").write_text("duration: 0\nscenarios: [{name: a}, {name: b}]")
    hold = f"""
        while os.path.exists("{tmp_path}/hold") and os.path.getsize("{tmp_path}/out/results.jsonl"):
            time.sleep(0.05)
    """
    (tmp_path / "hold").touch()
    flags = [*toy.model(tmp_path), *toy.backend(tmp_path, hold), "--suite", "suite.yaml"]
    command = [*HARNESS, "stress", "--device", "local", *flags, "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path) as run:
        try:
            while not any("/b," in ticket.case for _, ticket in turns()):
                assert run.poll() is None
                time.sleep(0.05)
            (seen,) = json.loads(cli("queue", "--json").stdout)["runs"]
            assert f"run {seen['run']}" in cli("devices").stdout
            assert "still going on" in cli("stress", "--resume", "latest").stderr
            assert cli("cancel", seen["run"][:10]).returncode == 0
            assert run.wait() == 3
        finally:
            run.terminate()
    first, cut = Store().record("latest").results
    assert (first.status, cut.status) == ("pass", "skip")
    (tmp_path / "hold").unlink()

    backend = tmp_path / flags[flags.index("--build") + 1].removeprefix("python:")
    text = backend.read_text()
    backend.write_text(f"{text}# changed\n")
    assert "has changed" in cli("stress", "--resume", "out").stderr
    backend.write_text(text)

    summary = json.loads(cli("stress", "--resume", "out", "--json").stdout)
    assert (summary["run"], summary["verdict"], len(summary["cases"])) == (seen["run"], "pass", 2)
    assert Store().record("latest").results[0] == first


def test_only_its_user_releases_a_reservation_without_force(cli, monkeypatch):
    monkeypatch.setenv("HARNESS_USER", "one")
    assert "reserved by one" in cli("devices", "reserve", "local", "--note", "a demo").stdout
    monkeypatch.setenv("HARNESS_USER", "two")
    assert "a demo" in cli("devices", "release", "local").stderr
    assert cli("devices", "release", "local", "--force").returncode == 0
    assert json.loads(cli("devices", "--json").stdout)[0]["state"] == "free"


def test_scan_adds_a_phone_once_and_keeps_the_files_comments(cli, lab, tmp_path):
    mine = "# the rack\ndevices:\n  pixel8: {transport: adb, serial: '007'}  # left\n"
    (tmp_path / "devices.yaml").write_text(mine)
    assert "pixel8-2" in cli("devices", "scan").stdout
    assert "No phone needs" in cli("devices", "scan").stdout
    assert (tmp_path / "devices.yaml").read_text().startswith(mine)
    done = cli("doctor", "--device", "pixel8-2")
    assert "pixel8-2: ran ocr_rec" in done.stdout
    assert Store().runs() == []


def test_doctor_names_what_is_broken(cli, tmp_path):
    (tmp_path / "devices.yaml").write_text("devices: {a: {transport: usb}}")
    done = cli("doctor")
    assert (done.returncode, "broken  devices: devices.yaml:1" in done.stdout) == (2, True)


def test_with_no_phone_stress_exits_3_and_says_what_to_do(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("HARNESS_LAB", raising=False)
    monkeypatch.setenv("ADB_SERVER_SOCKET", f"localfilesystem:{tmp_path}/none")
    (tmp_path / "devices.yaml").write_text("devices: {pixel8: {transport: adb, reconnect: 0}}")
    done = cli("stress", "--device", "pixel8", *toy.model(tmp_path))
    assert (done.returncode, "harness lab run" in done.stdout) == (3, True)


def test_a_full_disk_on_the_host_is_named_and_earlier_results_stay_whole(tmp_path, monkeypatch):
    if trouble := namespace_trouble():
        pytest.skip(f"needs a small disk of its own: {trouble}")
    (tmp_path / "disk").mkdir()
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "disk/home"))
    flags = ["--device", "local", *toy.model(tmp_path), "--scenario", "steady", "--duration", "0"]
    stress = shlex.join(map(str, [*HARNESS, "stress", *flags]))
    script = f"""mount -t tmpfs -o size=64m none disk && cd disk && {stress} >/dev/null || exit
        cat /dev/zero >filler 2>/dev/null; {stress}; echo "exit $?"
        rm filler; cp -r home ../after"""
    done = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.endswith("exit 3\n")
    assert "free some space" in done.stderr.lower()
    assert "Traceback" not in done.stderr
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "after"))
    assert [result.status for result in Store().record("latest").results] == ["pass"]
