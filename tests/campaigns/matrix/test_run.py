import json
import shlex

from harness.report.commands import repeat
from harness.store import journal
from tests import toy

LOCAL = ("matrix", "--device", "local", "--json")


def toy_suite(folder, defect=""):
    toy.model(folder)
    _, build = toy.backend(folder, defect)
    (folder / "catalog.yaml").write_text("models: {toy: {source: toy.onnx, shapes: {x: 1x16}}}")
    (folder / "toy.yaml").write_text(f"matrix: {{model: toy, runtime: '{build}'}}")
    return "--suite", "toy.yaml"


def test_the_nightly_suite_shows_a_real_refusal_as_expected(in_process):
    done = in_process(*LOCAL, "--model", "ocr_rec")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    (refused,) = (
        cell
        for cell in summary["cases"]
        if (cell["converter"], cell["precision"], cell["build"])
        == ("intree@0.2", "int8-weights", "intree@0.1")
    )
    assert (refused["status"], refused["outcome"]) == ("xfail", "refused")
    assert refused["failed_stage"] == "load"
    assert {cell["status"] for cell in summary["cases"]} == {"pass", "xfail"}
    assert "with INT8 weights need runtime intree@0.2 or later" in done.stderr


def test_a_regression_is_newly_broken_and_its_command_repeats_it(in_process, tmp_path):
    assert in_process(*LOCAL, *toy_suite(tmp_path)).returncode == 0
    done = in_process(*LOCAL, *toy_suite(tmp_path, "y += 1"), "--out", "second")
    (change,) = json.loads(done.stdout)["changes"]
    assert (done.returncode, change["kind"], change["cause"]) == (1, "newly-broken", "wrong-output")

    second = journal.read(tmp_path / "second")
    command = repeat(second.run, second.results[0])
    assert in_process(*shlex.split(command)[1:]).returncode == 1


def test_a_dry_run_lists_the_cells_and_writes_nothing(in_process, tmp_path):
    plan = json.loads(in_process(*LOCAL, "--dry-run", "--shard", "1/2").stdout)
    assert len(plan["cells"]) >= 15 and plan["estimated_seconds"] > 0
    assert not any(tmp_path.iterdir())


def test_a_budget_of_nothing_is_no_pass(in_process, tmp_path):
    done = in_process(*LOCAL, *toy_suite(tmp_path), "--budget", "0s")
    assert done.returncode == 3
    assert [cell["outcome"] for cell in json.loads(done.stdout)["cases"]] == ["not-run"]
