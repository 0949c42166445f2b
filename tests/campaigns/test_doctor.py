import re
import socket

import pytest

from harness.devices.assumptions import trials
from harness.devices.connect import connect


def conditions(text):
    return {name: it for it, name in re.findall(r"^(\w+) +\S+: ([\w ]+): ", text, re.MULTILINE)}


def test_a_quirky_phone_gets_what_is_lost_and_a_report_that_does_not_name_it(cli, lab, tmp_path):
    done = cli("doctor", "--device", "quirky-phone", "--report", "bug.md")
    assert done.returncode == 0, done.stdout
    found = conditions(done.stdout)
    for name in ("detaching", "clock", "page size", "loading a library", "reading a crash"):
        assert found[name] == "ok", done.stdout
    assert found["screen"] == found["hashing"] == found["tombstones"] == "limited"
    report = (tmp_path / "bug.md").read_text()
    assert re.search(r"\*\*limited\*\* screen: .*no latency gate.*Stay awake", report)
    assert "16 kB" in report
    with connect(lab["quirky-phone"]) as phone:
        private = (phone.facts.unit, phone.facts.boot_id, "127.0.0.1", str(tmp_path))
        assert phone.own_folders("cases") == []
    assert phone.facts.unit in done.stdout
    assert socket.gethostname() not in report.split()
    assert not [word for word in private if word in report]


def test_a_report_of_a_lost_device_has_no_address_and_replaces_only_a_report(cli, lab, tmp_path):
    (tmp_path / "devices.yaml").write_text("devices: {R58M: {transport: adb, serial: R58M}}")
    for _ in range(2):
        done = cli("doctor", "--device", "R58M", "--report", "bug.md")
        assert (done.returncode, "R58M" in done.stdout) == (3, True)
    report = (tmp_path / "bug.md").read_text()
    assert "**broken** it is unreachable" in report
    assert not re.search(r"R58M|127\.0", report)
    (tmp_path / "bug.md").write_text("# harness doctor\n\nMy notes.")
    done = cli("doctor", "--device", "R58M", "--report", "bug.md")
    assert (done.returncode, done.stdout, "bug.md exists" in done.stderr) == (2, "", True)
    assert (tmp_path / "bug.md").read_text().endswith("My notes.")


@pytest.mark.parametrize(
    ("trial", "launcher"),
    [
        (trials._detaching, "sh -c 'echo Killed'"),
        (trials._clock, "sh -c 'echo 5 1'"),
        (trials._library, "false"),
        (trials._crash, "false"),
    ],
)
def test_a_trial_fails_on_a_device_that_breaks_its_assumption(lab, monkeypatch, trial, launcher):
    monkeypatch.setattr(trials, "_PATIENCE", 0.1)
    with connect(lab["small-board"].but(launcher=launcher)) as connection:
        assert [each.holds for each in trial(connection)] == [False]
