from pathlib import Path

import pytest

from harness.config.devices import load_devices
from harness.core.errors import UsageError

SHIPPED = Path(__file__).parents[2] / "devices.yaml"


def load(tmp_path, entries):
    (tmp_path / "devices.yaml").write_text(f"devices:\n  {entries}\n")
    return load_devices(tmp_path / "devices.yaml")


def test_local_exists_without_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARNESS_LAB", raising=False)
    assert list(load_devices(None)) == ["local"]


def test_entries_are_read_as_people_write_them(tmp_path):
    entry = "{transport: SSH, host: b, key: k, launcher: nice -5, max_staged: 1GB, reboot: yes}"
    board = load(tmp_path, f"b: {entry}\n  p: {{transport: adb, serial: 0123, reboot: halt}}")
    assert board["b"].key == tmp_path / "k"
    assert board["b"].launcher == ("nice", "-5")
    assert (board["b"].max_staged, board["b"].reboot) == (10**9, True)
    assert (board["p"].serial, board["p"].reboot) == ("0123", "halt")


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("b: {transport: ssh, hots: b}", 'Did you mean "host"'),
        ("b: {transport: ssh}", 'needs a "host"'),
        ("b: {transport: adb, host: b}", "for transport ssh"),
        ("b: {transport: adb, match: {modle: x}}", 'Did you mean "model"'),
        ("b: {transport: local, abi: arm64}", 'Did you mean "arm64-v8a"'),
        ("b: {transport: local, env: {a b: c}}", "environment variable"),
        ("a/b: {transport: local}", "cannot name a device"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, entry, complaint):
    with pytest.raises(UsageError, match=rf"devices\.yaml:2: .*{complaint}"):
        load(tmp_path, entry)


def test_a_running_lab_stands_in_for_entries_of_the_same_name(lab, caplog):
    caplog.set_level("INFO")
    assert load_devices(SHIPPED)["pixel8"].emulated
    assert "stands in for pixel8" in caplog.text


def test_the_list_of_a_lab_that_died_is_not_believed(running_lab, tmp_path, monkeypatch):
    (tmp_path / "devices.yaml").write_text((running_lab.folder / "devices.yaml").read_text())
    monkeypatch.setenv("HARNESS_LAB", str(tmp_path))
    assert not load_devices(SHIPPED)["pixel8"].emulated
