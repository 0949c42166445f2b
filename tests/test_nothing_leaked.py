"""A marked secret, given by every route that takes one, is in nothing that the harness leaves."""

import os
from pathlib import Path

import pytest

from tests import toy

MARK = "s3cr3t"
EXPORT = """
import os, shutil, sys
print("logging in with", os.environ["HF_TOKEN"], os.environ["VENDOR"], os.environ["CI_PASSWORD"])
if os.environ["VENDOR"].endswith("refused"):
    mark = "t3rc3s"[::-1]
    raise SystemExit(f"cannot fetch https://me:{mark}-url@hub.example/m?token={mark}-query")
shutil.copy("toy.onnx", sys.argv[1])
"""
BACKEND = """
import os

def load(path, options):
    said = " ".join(os.environ.get(name, "") for name in ("LICENCE", "CI_PASSWORD"))
    print("harness warning: licensed as", said, flush=True)
    raise RuntimeError(f"the licence {said!r} has run out")
"""
CATALOG = f"""
models:
  toy:
    source: {{script: export.py, env: {{HF_TOKEN: {MARK}-export, VENDOR: {MARK}-plain}}}}
    shapes: {{x: [1, 16]}}
  private:
    source: {{script: export.py, env: {{HF_TOKEN: {MARK}-export, VENDOR: {MARK}-refused}}}}
  indexed:
    source:
      script: export.py
      packages: ["tool @ http://me:{MARK}-pip@127.0.0.1:1/tool-1-py3-none-any.whl"]
"""
FILES = {
    "export.py": EXPORT,
    "talker.py": BACKEND,
    "grid.yaml": "{reruns: 0, matrix: {model: [toy, private, indexed], "
    "runtime: 'python:talker.py', device: dut}}",
    "quick.yaml": "duration: 0\nscenarios: [{name: quick}]",
    "rules.yaml": "{devices: dut, models: toy, suites: quick.yaml}",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("CI_PASSWORD", f"{MARK}-inherited")
    monkeypatch.setenv("BOARD_LOGIN", f"{MARK}-password")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    toy.model(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    (tmp_path / "devices.yaml").write_text(
        f"""devices:
        dut: {{transport: local, workdir: {tmp_path / "work"}, env: {{LICENCE: {MARK}-device}}}}
        gone: {{transport: ssh, host: 127.0.0.1, port: 1, password_env: BOARD_LOGIN, reconnect: 0}}
        """
    )
    return tmp_path


def test_no_file_or_message_has_a_secret_and_a_replay_still_works(project, home, own_cache, cli):
    done = [
        cli("matrix", "--suite", "grid.yaml", "--out", "night"),
        cli("signoff", "--build", "python:talker.py", "--policy", "rules.yaml"),
        cli("repro", "night", "dut/toy"),
        cli("stress", "--device", "gone", "--model", "toy", "--suite", "quick.yaml"),
        cli("devices", "--json"),
    ]
    assert [each.returncode for each in done] == [1, 1, 1, 3, 0]
    assert "has run out" in done[2].stdout  # so the export was found, or made, with its env
    assert [each.args for each in done if MARK in each.stdout + each.stderr] == []

    files = [
        Path(parent, name)
        for root in (project, home, own_cache)
        for parent, _, names in os.walk(root)
        for name in names
    ]
    leaks = [path for path in files if MARK.encode() in path.read_bytes()]
    assert sorted(leaks) == [project / "catalog.yaml", project / "devices.yaml"]
    assert '"HF_TOKEN":"salted:' in (project / "night" / "results.jsonl").read_text()


@pytest.mark.parametrize(
    "text",
    [
        f"models: {{m: {{source: {{script: e.py, env: 'TOKEN={MARK}-typed'}}}}}}",
        f"models: {{m: {{source: {{script: e.py, env: {{TOKEN: [{MARK}-typed]}}}}}}}}",
        f"models: {{m: {{source: {{script: e.py, packages: 'https://me:{MARK}@host/p.whl'}}}}}}",
    ],
)
def test_a_mistake_beside_a_secret_does_not_show_it(tmp_path, cli, text):
    (tmp_path / "catalog.yaml").write_text(text)
    done = cli("stress", "--device", "local", "--model", "m")
    assert (done.returncode, "catalog.yaml:1" in done.stderr, MARK in done.stderr) == (
        2,
        True,
        False,
    )
