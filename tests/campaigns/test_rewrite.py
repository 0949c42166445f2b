import json
import shutil

import pytest

from harness.campaigns.rewrite import rewrite
from harness.core.errors import UsageError
from harness.store.results import Store
from tests.records import result, stored


def test_a_killed_run_is_listed_and_reported_without_a_verdict(in_process, tmp_path):
    killed = stored(Store(), tmp_path / "run", result(emulated=True), ended=None)
    row = in_process("runs").stdout.splitlines()[1]
    assert row.startswith(killed.run.id) and "error    1 passed (emulated) (unfinished)" in row
    assert in_process("report", killed.run.id[:-2]).stdout == f"{tmp_path / 'run/index.html'}\n"
    assert json.loads((tmp_path / "run/summary.json").read_text())["verdict"] == "error"


def test_a_folder_is_enough(tmp_path, home):
    stored(Store(), tmp_path / "run", result("wrong"))
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    shutil.rmtree(home)
    assert "1 of 1 case failed" in rewrite(str(moved)).read_text()


def test_a_killed_matrix_is_compared_with_the_night_before(tmp_path):
    stored(Store(), tmp_path / "1", result(), kind="matrix")
    stored(Store(), tmp_path / "2", result("wrong"), kind="matrix", ended=None)
    assert "1 newly broken" in rewrite("latest").read_text()


def test_a_later_run_in_the_same_folder_keeps_its_report(tmp_path):
    first = stored(Store(), tmp_path, result())
    stored(Store(), tmp_path, result("wrong"))
    with pytest.raises(UsageError, match="--out"):
        rewrite(first.run.id)
    assert rewrite(first.run.id, tmp_path / "elsewhere").is_file()
