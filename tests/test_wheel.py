import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

CHECKOUT = Path(__file__).parents[1]


def test_a_wheel_goes_from_init_to_a_report_outside_the_checkout(cli, tmp_path):
    (wheel,) = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    site, work = tmp_path / "site", tmp_path / "work"
    zipfile.ZipFile(wheel).extractall(site)
    work.mkdir()
    there = {"cwd": work, "env": {**os.environ, "PYTHONPATH": str(site)}}
    where = [sys.executable, "-c", "import harness; print(harness.__file__)"]
    assert subprocess.check_output(where, text=True, **there).startswith(str(site))

    assert cli("init", **there).returncode == 0
    cell = "local/ocr_rec/intree@0.1/once"
    done = cli("matrix", "--device", "local", "--cell", cell, "--out", "run", "--json", **there)
    assert [case["status"] for case in json.loads(done.stdout)["cases"]] == ["pass"]
    assert (work / "run" / "index.html").exists()
