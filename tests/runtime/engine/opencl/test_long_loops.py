"""rusticl's CPU device silently ends a work item's loops after 65,535 turns in all."""

import numpy as np
import pytest

from harness.runtime.opt import run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.places import BUFFER, HALF
from tests.runtime.eager import place_eagerly

RNG = np.random.default_rng(0)


def weight(*shape):
    return RNG.uniform(0, 2, shape) / np.prod(shape)


def masked(x):
    x[0, :20_000] = -np.inf
    return x * 20


# name: (the input's shape, the operator, its constants, its attributes)
CASES = {
    "softmax": ((2, 30_001), "Softmax", [], {"axis": 1}),
    "softmax of pixels": ((1, 70_000, 1, 2), "Softmax", [], {"axis": 1}),
    "linear layer": ((2, 280_001), "MatMul", [weight(280_001, 3)], {}),
    "deep convolution": (
        (1, 31_000, 3, 3),
        "Conv",
        [weight(2, 31_000, 3, 3), np.array([1.0, -0.1])],
        {"activation": "Sigmoid"},
    ),
    "wide convolution": ((1, 1, 160, 161), "Conv", [weight(1, 1, 160, 160)], {}),
    "depthwise": ((1, 2, 260, 260), "Conv", [weight(2, 1, 260, 260)], {"group": 2}),
    "transposed": ((1, 270_000, 1, 1), "ConvTranspose", [weight(270_000, 1, 1, 2)], {}),
    "maximum": ((1, 1, 300, 301), "MaxPool", [], {"kernel": (300, 300)}),
    "mean": ((1, 1, 300, 300), "AveragePool", [], {"kernel": (300, 300), "pads": (1, 1, 0, 0)}),
    "global mean": ((1, 1, 1, 70_000), "ReduceMean", [], {"axes": (2, 3)}),
    "global maximum": ((1, 1, 70_000, 1), "ReduceMax", [], {"axes": (2, 3)}),
}


@pytest.fixture(scope="module")
def rusticl(start_on):
    with start_on("rusticl") as engine:
        yield engine


@pytest.mark.parametrize(
    ("name", "where"), [*((name, BUFFER) for name in CASES), ("deep convolution", HALF)]
)
def test_a_long_loop_runs_to_its_end(rusticl, name, where):
    shape, op, constants, attributes = CASES[name]
    builder = GraphBuilder()
    graph = builder.finish(builder.add(op, builder.input("x", shape), *constants, **attributes))
    # It rises, so that the last terms matter most.
    x = np.linspace(0, 1, np.prod(shape), dtype=np.float32).reshape(shape)
    x = masked(x) if op == "Softmax" else x
    rusticl.load(place_eagerly(graph, [where]))
    assert rusticl.ask("place") == where
    [y], [expected] = rusticl.run(x), run(graph, {"x": x})
    np.testing.assert_allclose(y, expected, rtol=1e-3 if where == HALF else 1e-4, strict=True)
