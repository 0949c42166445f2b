import json
import shlex

from harness.report.matrix.details import repeat_command, repeat_prefix
from harness.store import journal
from tests import toy
from tests.in_process import in_process  # noqa: F401

LOCAL = ("matrix", "--device", "local", "--json")


def toy_suite(folder, defect=""):
    toy.model(folder)
    _, build = toy.backend(folder, defect)
    (folder / "catalog.yaml").write_text("models: {toy: {source: toy.onnx, shapes: {x: 1x16}}}")
    (folder / "toy.yaml").write_text(f"matrix: {{model: toy, runtime: '{build}'}}")
    return "--suite", "toy.yaml"


def test_the_nightly_suite_shows_a_real_refusal_as_expected(cli):
    done = cli(*LOCAL, "--model", "ocr_rec")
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


def test_a_regression_is_newly_broken_and_its_command_repeats_it(cli, tmp_path):
    assert cli(*LOCAL, *toy_suite(tmp_path)).returncode == 0
    done = cli(*LOCAL, *toy_suite(tmp_path, "y += 1"), "--out", "second")
    (change,) = json.loads(done.stdout)["changes"]
    assert (done.returncode, change["kind"], change["cause"]) == (1, "newly-broken", "wrong-output")

    second = journal.read(tmp_path / "second")
    command = repeat_command(repeat_prefix(second.run), second.results[0])
    assert cli(*shlex.split(command)[1:]).returncode == 1


def test_a_dry_run_lists_the_cells_and_writes_nothing(cli, tmp_path):
    plan = json.loads(cli(*LOCAL, "--dry-run", "--shard", "1/2").stdout)
    assert len(plan["cells"]) >= 15 and plan["estimated_seconds"] > 0
    assert not any(tmp_path.iterdir())


def test_a_budget_of_nothing_is_no_pass(cli, tmp_path):
    done = cli(*LOCAL, *toy_suite(tmp_path), "--budget", "0s")
    assert done.returncode == 3
    assert [cell["outcome"] for cell in json.loads(done.stdout)["cases"]] == ["not-run"]
