import json

import onnx
import pytest

from harness.campaigns.session import Settings
from harness.campaigns.stress import stress
from harness.campaigns.target import Target
from harness.core.errors import UsageError
from tests import toy


@pytest.fixture
def run(tmp_path):
    def run(suite, build="intree"):
        (path := tmp_path / "suite.yaml").write_text(suite)
        return stress(
            Target(device=["local"], build=build), Settings(out=tmp_path / "run"), suite=path
        )

    return run


def test_a_sound_runtime_passes_every_generated_model(cli):
    done = cli(
        "stress", "--device", "local", "--suite", "generated", "--duration", "0.5s", "--json"
    )
    assert done.returncode == 0, done.stderr
    cases = json.loads(done.stdout)["cases"]
    assert all(case["checked"] == case["inferences"] >= 3 for case in cases)


def test_a_model_that_differs_is_shrunk_to_the_bad_operator(run, tmp_path):
    suite = "duration: 5m\nshrinking: 5m\ngraphs: {operators: [Relu, Tanh], most_operators: 3}"
    _, always_relu = toy.backend(tmp_path, 'y = inputs["x"].clip(0)')
    record = run(suite, always_relu)
    assert record.verdict == "fail"
    assert "is Tanh on 'x' float32[1, 1, 1, 1]" in record.run.conclusions[0]
    graph = onnx.load(tmp_path / "run/smallest/model.onnx").graph
    assert [node.op_type for node in graph.node] == ["Tanh", "Identity"]


def test_a_mistyped_operator_gets_the_nearest_name(run):
    with pytest.raises(UsageError, match='Did you mean "Conv"'):
        run("graphs: {without: [Convolution]}")
