"""A folder that is given with --out loses nothing: neither its owner's files, nor a run's."""

import shutil
import tarfile
from pathlib import Path

import pytest

import harness
from harness.store.results import Store

POLICY = """
devices: [local]
models: [{name: toy.onnx, shapes: {x: [1, 16]}}]
suites: [quick.yaml]
gates: {regression: false}
"""
RELEASED = Path(__file__).parents[2] / "released"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stress(project, *more):
    return project.stress(*more)


def signoff(project, *more):
    (project.folder / "rules.yaml").write_text(POLICY)
    (project.folder / "quick.yaml").write_text("duration: 0\nscenarios: [{name: quick}]")
    return project.cli("signoff", *project.flags[-2:], "--policy", "rules.yaml", *more)


def matrix(project, *more, model="toy.onnx"):
    (project.folder / "grid.yaml").write_text(
        f"matrix: {{model: {model}, runtime: 'python:backend.py', device: local}}\n"
        "adjust: [{shapes: {x: [1, 16]}}]"
    )
    return project.cli("matrix", "--suite", "grid.yaml", *more)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (stress, "index.html"),
        (stress, "run.json"),
        (stress, "files.jsonl"),
        (stress, "cases"),
        (matrix, "summary.md"),
        (signoff, "policy.yaml"),
        (signoff, "manifest.json"),
    ],
)
def test_a_file_of_the_user_s_stops_the_run_before_it_begins(project, command, name):
    (site := project.folder / "site").mkdir()
    (site / name).write_text("mine")
    done = command(project, "--out", "site")
    assert (done.returncode, f"site/{name} is not" in done.stderr) == (2, True), done.stderr
    assert (contents(site), Store().runs()) == ({site / name: b"mine"}, [])


def test_a_page_that_the_user_has_edited_is_theirs(project):
    project.stress("--out", "out")
    (page := project.folder / "out" / "index.html").write_text("with my notes")
    codes = [project.stress("--out", "out").returncode, project.cli("report").returncode]
    assert (codes, page.read_text()) == ([2, 2], "with my notes")


def test_only_another_sign_off_takes_a_sign_off_s_folder(project):
    assert signoff(project, "--out", "release").returncode == 0
    first, before = project.summary("release")["run"], contents(project.folder / "release")
    project.stress("--out", "other")
    for done in (
        project.stress("--out", "release"),
        project.stress("--out", "release/more"),
        project.cli("report", "other", "--out", "release"),
    ):
        assert (done.returncode, "finished sign-off" in done.stderr) == (2, True), done.stderr
    assert contents(project.folder / "release") == before
    assert signoff(project, "--out", "release").returncode == 0
    for folder in (harness.results(first).folder, "release"):
        assert project.cli("signoff", "--verify", folder).returncode == 0


def test_the_run_that_had_the_folder_is_kept_and_then_pruned_like_any_other(project, home):
    project.behave("wrong")
    project.stress("--out", "out")
    failed = project.summary("out")
    (notes := project.folder / "out" / "cases" / "notes.txt").write_text("mine")
    project.behave("right")
    assert project.stress("--out", "out").returncode == 0

    kept = harness.results(failed["run"])
    assert (kept.verdict, kept.folder.is_relative_to(home)) == ("fail", True)
    assert project.summary(kept.folder)["verdict"] == "fail"
    logs = failed["cases"][0]["logs"]
    assert logs and all((kept.folder / log).is_file() for log in logs)
    assert not [*(project.folder / "out").rglob("wrong-*")]

    (kept.folder / "remark.txt").write_text("mine")
    assert failed["run"] in project.cli("prune", "--keep", "0").stdout
    assert [*contents(kept.folder)] == [kept.folder / "remark.txt"]
    assert (notes.read_text(), project.summary("out")["verdict"]) == ("mine", "pass")


def test_wrong_usage_leaves_the_earlier_run_where_it_was(project):
    project.stress("--out", "out")
    before = contents(project.folder / "out")
    assert project.stress("--out", "out", "--input-shape", "nothing=1").returncode == 2
    assert contents(project.folder / "out") == before
    assert harness.results().folder == project.folder / "out"


def test_a_folder_is_one_run_s_at_a_time_and_a_killed_run_leaves_no_older_report(project):
    assert matrix(project, "--out", "out").returncode == 0
    going = project.start("--out", "out")
    project.wait_for(going, "out/cases/*second*/events.jsonl")
    second = project.stress("--out", "out")
    project.kill(going)
    assert (second.returncode, "another run is writing" in second.stderr) == (2, True)
    left = {path.name for path in (project.folder / "out").iterdir()}
    assert left == {"cases", "files.jsonl", "inputs.json", "results.jsonl", "run.json"}


def test_a_report_goes_into_another_folder_again_and_again(project):
    project.stress("--out", "out")
    assert [project.cli("report", "--out", "copy").returncode for _ in range(2)] == [0, 0]
    first = harness.results()
    assert project.stress("--out", "copy").returncode == 0
    assert harness.results(first.summary["run"]).folder == project.folder / "out"


def test_a_released_run_s_folder_is_moved_whole(project):
    with tarfile.open(RELEASED / "0.1.0.tar.gz") as archive:
        archive.extractall(project.folder / "released", filter="data")
    shutil.move(project.folder / "released/runs/matrix", out := project.folder / "out")
    names = {path.relative_to(out) for path in contents(out)}
    run = project.summary("out")["run"]
    (out / "notes.txt").write_text("mine")
    assert project.stress("--out", "out").returncode == 0
    kept = harness.results(run).folder
    assert {path.relative_to(kept) for path in contents(kept)} == names
    assert (out / "notes.txt").exists() and not (out / "matrix.csv").exists()
