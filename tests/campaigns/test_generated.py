import json

import onnx

from tests import toy

STRESS = ("stress", "--device", "local", "--json", "--suite")


def test_a_sound_runtime_passes_every_generated_model(cli):
    done = cli(*STRESS, "generated", "--duration", "1s")
    assert done.returncode == 0, done.stderr
    cases = json.loads(done.stdout)["cases"]
    assert all(case["checked"] == case["inferences"] >= 3 for case in cases)


def test_a_model_that_differs_is_shrunk_to_the_bad_operator(cli, tmp_path):
    suite = "duration: 5m\nshrinking: 5m\ngraphs: {operators: [Relu, Tanh], most_operators: 3}"
    (tmp_path / "two.yaml").write_text(suite)
    always_relu = toy.backend(tmp_path, 'y = inputs["x"].clip(0)')
    done = cli(*STRESS, "two.yaml", *always_relu, "--out", "run")
    assert done.returncode == 1, done.stderr
    assert "is Tanh on 'x' float32[1, 1, 1, 1]" in json.loads(done.stdout)["conclusions"][0]
    graph = onnx.load(tmp_path / "run/smallest/model.onnx").graph
    assert [node.op_type for node in graph.node] == ["Tanh", "Identity"]


def test_a_mistyped_operator_gets_the_nearest_name(cli, tmp_path):
    (tmp_path / "typo.yaml").write_text("graphs: {without: [Convolution]}")
    done = cli(*STRESS, "typo.yaml")
    assert (done.returncode, 'Did you mean "Conv"' in done.stderr) == (2, True)
