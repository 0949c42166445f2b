import json
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest

from harness.adapters.intree.trees import WORKING_TREE
from harness.campaigns.bisect.builds import history
from harness.core.errors import UsageError
from tests.tiny_models import onnx_file

PLANTED_OPERATOR = f"python:{Path(__file__).with_name('planted_operator.py')}"
CHAIN = """(float[1, 2, 8, 8] x) => (float[1, 2, 4, 4] y) {
    a = Tanh(x) b = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(a)
    c = Sigmoid(b) y = Add(b, c) }"""
BAD_PASS = """
def planted(graph):
    from dataclasses import replace

    nodes = [replace(it, op="Relu") if it.op == "Sigmoid" else it for it in graph.nodes]
    return replace(graph, nodes=tuple(nodes))

PASSES = {"planted": planted, **PASSES}
"""


@pytest.fixture
def bisect(cli, tmp_path):
    def run(*arguments, **options):
        model = ("--model", onnx_file(tmp_path, CHAIN), "--device", "local")
        done = cli("bisect", *arguments, *model, "--confidence", 0.5, "--json", **options)
        return done.returncode, " ".join(json.loads(done.stdout)["conclusions"])

    return run


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, require):
    """Commits of the runtime, tagged by name. The third plants a bad converter pass."""
    folder = tmp_path_factory.mktemp("checkout")
    runtime = folder / "harness/runtime"
    shutil.copytree(WORKING_TREE, runtime, ignore=shutil.ignore_patterns("__pycache__"))

    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        subprocess.run([require("git"), *identity, *arguments], cwd=folder, check=True)

    git("init", "--quiet")
    for name in ("first", "second", "culprit", "later", "last"):
        with (runtime / "opt/passes/__init__.py").open("a") as file:
            file.write(BAD_PASS if name == "culprit" else f"# {name}\n")
        git("add", ".")
        git("commit", "--quiet", "--message", name)
        git("tag", name)
    return folder


def test_a_planted_bad_commit_is_found(bisect, checkout):
    code, found = bisect("builds", "--good", "intree@first", "--bad", "intree@last", cwd=checkout)
    culprit = subprocess.check_output(["git", "rev-parse", "culprit"], cwd=checkout, text=True)
    assert code == 1
    assert f"The first bad build is intree@{culprit[:12]} (culprit)." in found


def test_a_planted_bad_pass_is_found(bisect, checkout):
    _, found = bisect("graph", "--build", "intree@last", cwd=checkout)
    assert 'first fails at operator 3 of 4 (Sigmoid "c")' in found
    assert "first fails with the converter's pass planted" in found


def test_a_planted_bad_operator_is_found_and_saved_with_a_command_that_fails(bisect, cli, tmp_path):
    _, found = bisect("graph", "--build", PLANTED_OPERATOR, "--out", tmp_path / "run")
    assert 'first fails at operator 2 of 4 (AveragePool "b")' in found
    saved = onnx.load(tmp_path / "run/smallest/model.onnx")
    assert [node.op_type for node in saved.graph.node] == ["AveragePool"]
    again = cli(
        *found.partition("run it with: harness")[2].split(),
        "--duration",
        "0.1s",
        "--scenario",
        "steady",
    )
    assert (again.returncode, "wrong-output" in again.stdout) == (1, True)


def test_where_nothing_fails_there_is_nothing_to_bisect(bisect):
    code, found = bisect("graph", "--attempts", 2)
    assert (code, "nothing to bisect: 2 runs" in found) == (0, True)


def test_the_versions_between_two_releases_are_known():
    between = history("paddlelite@2.10", "paddlelite@2.12")
    assert list(between) == ["paddlelite@2.10", "paddlelite@2.11", "paddlelite@2.12"]
    with pytest.raises(UsageError, match="Swap them"):
        history("paddlelite@2.12", "paddlelite@2.10")


def test_commits_in_the_wrong_order_are_a_usage_error(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    with pytest.raises(UsageError, match="the older as --good"):
        history("intree@last", "intree@first")
