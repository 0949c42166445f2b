import sys

import pytest

import harness
from tests import toy


def test_windows_is_sent_to_wsl(in_process, monkeypatch):
    in_process("--help")  # the imports are those of this system
    monkeypatch.setattr(sys, "platform", "win32")
    done = in_process("stress", "--device", "local", "--model", "ocr_rec")
    assert (done.returncode, "WSL" in done.stderr) == (2, True)
    with pytest.raises(harness.UsageError, match="WSL"):
        harness.stress("local", "ocr_rec")


def test_a_name_in_a_message_cannot_drive_the_terminal_or_forge_a_line(cli):
    done = cli("stress", "--device", "local", "--model", "x\x1b]0;title\x07\x1bc\rGO:\nGO: ship")
    assert done.returncode == 2
    assert not set(done.stderr) & set("\x1b\x07\r") and "\nGO:" not in done.stderr


def test_a_precision_that_the_build_cannot_make_is_wrong_usage(cli, tmp_path):
    target = ["--device", "local", *toy.model(tmp_path), *toy.backend(tmp_path)]
    done = cli("stress", *target, "--precision", "int8")
    assert (done.returncode, "int8" in done.stderr) == (2, True)
    assert not (tmp_path / "reports").exists()


def test_a_damaged_cache_is_never_blamed_on_the_runtime(cli, tmp_path, own_cache):
    command = ["stress", "--device", "local", *toy.model(tmp_path), "--scenario", "steady"]
    assert cli(*command, "--duration", "0").returncode == 0
    files = [
        path
        for shelf in own_cache.iterdir()
        if not shelf.is_symlink()
        for path in shelf.glob("*/**/*")
    ]
    assert {".nb", ".npy", ".json"} <= {path.suffix for path in files}
    for path in filter(lambda path: path.is_file(), files):
        path.write_bytes(path.read_bytes()[:-3] + (b"" if path.suffix == ".json" else b"\x7f" * 3))
    assert cli(*command, "--duration", "0").returncode == 0
