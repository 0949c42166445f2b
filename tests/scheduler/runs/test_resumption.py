"""A resumed run keeps every failure that it had seen, and tests what it set out to test."""

import numpy as np
import pytest

import harness
from tests import toy
from tests.tiny_models import onnx_file


def killed_while_wrong(project):
    going = project.start("--out", "out", "--scenario", "second", seconds="2s")
    project.behave("wrong")
    project.wait_for(going, "out/cases/*/events.jsonl", '"event":"wrong"')
    project.kill(going)
    project.behave("right")


def test_a_failure_that_a_killed_run_had_seen_stays(project):
    killed_while_wrong(project)
    assert project.cli("stress", "--resume", "latest").returncode == 1
    (case,) = project.summary("out")["cases"]
    assert [each["kind"] for each in case["findings"]] == ["wrong-output"]
    assert all((project.folder / "out" / log).is_file() for log in case["logs"])


def test_it_stays_also_if_another_run_takes_the_folder(project):
    killed_while_wrong(project)
    (killed,) = harness.runs()["id"]
    (case,) = project.folder.glob("out/cases/*")
    (case / "worker-7.log").write_text("mine")
    assert project.stress("--out", "out").returncode == 0
    assert [path.name for path in case.iterdir()] == ["worker-7.log"]
    assert harness.results(killed).verdict == "fail"


def another_model(folder):
    onnx_file(folder, "(float[1, N] x) => (float[1, N] y) { y = Relu(x) }", "toy.onnx")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (another_model, "the model"),
        (lambda folder: toy.backend(folder, "pass"), "the build"),
        (lambda folder: np.save(folder / "x.npy", np.zeros((1, 16), "f")), "samples"),
        (
            lambda folder: (it := folder / "suite.yaml").write_text(
                it.read_text().replace("60", "1")
            ),
            "the suite",
        ),
    ],
)
def test_a_change_since_the_stop_is_refused(project, change, named):
    np.save(project.folder / "x.npy", np.ones((1, 16), "f"))
    (project.folder / "catalog.yaml").write_text(
        "models: {toy: {source: toy.onnx, samples: [x.npy]}}"
    )
    going = project.start("--out", "out", "--model", "toy")
    project.wait_for(going, "out/cases/*second*/events.jsonl")
    project.cli("cancel", "latest")
    going.join()
    before = project.summary("out")
    change(project.folder)
    done = project.cli("stress", "--resume", "latest")
    assert done.returncode == 2 and named in done.stderr.partition("has changed")[0], done.stderr
    assert harness.results().summary == project.summary("out") == before
