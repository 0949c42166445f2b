import json
import os
import shlex
import shutil
import subprocess

import onnx
import pytest

from harness.adapters.intree.trees import WORKING_TREE
from harness.campaigns.bisect.builds import history
from harness.campaigns.bisect.graph import bisect_graph
from harness.campaigns.bisect.search import Method
from harness.campaigns.session import Settings
from harness.campaigns.target import Target
from harness.core.errors import UsageError
from tests.tiny_models import onnx_file

CHAIN = "(float[1, 8] x) => (float[1, 8] y) { a = Tanh(x) b = Sigmoid(a) y = Neg(b) }"
# A runtime for the parts of that chain, with a bad Sigmoid.
BAD_OPERATOR = """
import numpy as np

KERNELS = {b"Tanh": np.tanh, b"Sigmoid": lambda x: 1 / (1 + np.exp(x)), b"Neg": np.negative}

class load:
    def __init__(self, path, options):
        self.kernels = [run for name, run in KERNELS.items() if name in open(path, "rb").read()]

    def run(self, inputs):
        (x,) = inputs.values()
        for kernel in self.kernels:
            x = kernel(x)
        return [x]
"""
BAD_PASS = """
from dataclasses import replace

PASSES, sound = {"planted": None, **PASSES}, optimise

def optimise(graph, *, disabled=(), **options):
    if "planted" not in disabled:
        nodes = [replace(it, op="Relu") if it.op == "Sigmoid" else it for it in graph.nodes]
        graph = replace(graph, nodes=tuple(nodes))
    return sound(graph, disabled={"planted", *disabled}, **options)
"""


@pytest.fixture
def over_graph(tmp_path):
    def run(build, **method):
        target = Target(device=["local"], model=str(onnx_file(tmp_path, CHAIN)), build=build)
        settings = Settings(out=tmp_path / "run")
        record = bisect_graph(target, settings, Method(confidence=0.5, **method))
        return record.verdict, " ".join(record.run.conclusions)

    return run


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, require):
    """Commits of the runtime, tagged by name. The third plants a bad converter pass."""
    folder = tmp_path_factory.mktemp("checkout")
    runtime = folder / "harness/runtime"
    shutil.copytree(WORKING_TREE, runtime, ignore=shutil.ignore_patterns("__pycache__"))

    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        # The same commits each time, so that what they convert stays in the cache.
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z")
        command = [require("git"), *identity, *arguments]
        subprocess.run(command, cwd=folder, env=os.environ | dates, check=True)

    git("init", "--quiet")
    for name in ("first", "second", "culprit", "later", "last"):
        with (runtime / "opt/passes/__init__.py").open("a") as file:
            file.write(BAD_PASS if name == "culprit" else f"# {name}\n")
        git("add", ".")
        git("commit", "--quiet", "--message", name)
        git("tag", name)
    return folder


def test_a_planted_bad_commit_is_found(cli, checkout, tmp_path):
    target = ("--device", "local", "--model", onnx_file(tmp_path, CHAIN))
    ends = ("--good", "intree@first", "--bad", "intree@last")
    done = cli("bisect", "builds", *target, *ends, "--confidence", 0.5, "--json", cwd=checkout)
    culprit = subprocess.check_output(["git", "rev-parse", "culprit"], cwd=checkout, text=True)
    found, evidence = json.loads(done.stdout)["conclusions"]
    assert found == f"The first bad build is intree@{culprit[:12]} (culprit)."
    assert (done.returncode, "(wrong-output)" in evidence) == (1, True)


def test_a_planted_bad_pass_is_found(over_graph, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    _, found = over_graph("intree@last")
    assert 'first fails at operator 2 of 3 (Sigmoid "b")' in found
    assert "first fails with the converter's pass planted" in found


def test_a_planted_bad_operator_is_saved_with_a_command_that_fails(over_graph, cli, tmp_path):
    (tmp_path / "backend.py").write_text(BAD_OPERATOR)
    _, found = over_graph(f"python:{tmp_path / 'backend.py'}")
    assert 'first fails at operator 2 of 3 (Sigmoid "b")' in found
    saved = onnx.load(tmp_path / "run/smallest/model.onnx")
    assert [node.op_type for node in saved.graph.node] == ["Sigmoid"]
    command = shlex.split(found.partition("run it with: harness")[2])
    again = cli(*command, "--duration", "0.1s", "--scenario", "steady")
    assert (again.returncode, "wrong-output" in again.stdout) == (1, True)


def test_where_nothing_fails_there_is_nothing_to_bisect(over_graph):
    verdict, found = over_graph("intree", attempts=2)
    assert (verdict, "nothing to bisect: 2 runs" in found) == ("pass", True)


def test_the_versions_between_two_releases_are_known():
    between = history("paddlelite@2.10", "paddlelite@2.12")
    assert list(between) == ["paddlelite@2.10", "paddlelite@2.11", "paddlelite@2.12"]
    with pytest.raises(UsageError, match="Swap them"):
        history("paddlelite@2.12", "paddlelite@2.10")


def test_commits_in_the_wrong_order_are_a_usage_error(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    with pytest.raises(UsageError, match="the older as --good"):
        history("intree@last", "intree@first")
