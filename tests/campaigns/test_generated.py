import json
from pathlib import Path

import onnx

PLANTED_OPERATOR = f"python:{Path(__file__).parents[1] / 'planted_operator.py'}"
STRESS = ("stress", "--device", "local", "--json", "--suite")


def test_a_sound_runtime_passes_every_generated_model(cli):
    done = cli(*STRESS, "generated", "--duration", "2s")
    assert done.returncode == 0, done.stderr
    cases = json.loads(done.stdout)["cases"]
    assert all(case["checked"] == case["inferences"] >= 3 for case in cases)


def test_a_model_that_differs_is_shrunk_to_the_bad_operator(cli, tmp_path):
    suite = (
        "duration: 5m\nshrinking: 5m\ngraphs: {operators: [Tanh, AveragePool], most_operators: 3}"
    )
    (tmp_path / "pools.yaml").write_text(suite)
    done = cli(*STRESS, "pools.yaml", "--build", PLANTED_OPERATOR, "--out", "run")
    assert done.returncode == 1, done.stderr
    assert "is AveragePool on 'x'" in json.loads(done.stdout)["conclusions"][0]
    graph = onnx.load(tmp_path / "run/smallest/model.onnx").graph
    assert {node.op_type for node in graph.node} == {"AveragePool", "Identity"}


def test_a_mistyped_operator_gets_the_nearest_name(cli, tmp_path):
    (tmp_path / "typo.yaml").write_text("graphs: {without: [Convolution]}")
    done = cli(*STRESS, "typo.yaml")
    assert (done.returncode, 'Did you mean "Conv"' in done.stderr) == (2, True)
