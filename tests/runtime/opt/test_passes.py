"""Each pass makes its fusion, changes no answer, and leaves look-alikes alone."""

import numpy as np
import pytest

from harness.runtime.opt import run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.passes import PASSES, optimise


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def conv(b, x, channels=4, **attributes):
    return b.add("Conv", x, noise(channels, 4, 3, 3), pads=(1, 1, 1, 1), **attributes)


def batch_norm(b, x):
    return b.add("Add", b.add("Mul", x, noise(4, 1, 1)), noise(1, 4, 1, 1))


def hard_swish(b, x, top=6.0):
    ramp = b.add("Clip", b.add("Add", x, 3.0), alpha=0, beta=top)
    return b.add("Div", b.add("Mul", x, ramp), 6.0)


def layer_norm(b, x, axis=3):
    centred = b.add("Sub", x, b.add("ReduceMean", x, axes=[axis]))
    variance = b.add("ReduceMean", b.add("Pow", centred, 2.0), axes=[axis])
    ratio = b.add("Div", centred, b.add("Sqrt", b.add("Add", variance, 0.1)))
    return b.add("Add", b.add("Mul", ratio, noise(6)), noise(6) + 1)


def shared_conv(b, x):
    y = conv(b, x)
    return b.add("Div", b.add("Relu", y), b.add("Mul", y, 2.0))


def fixed_sizes(b, x):
    channels = b.add("Slice", b.add("Shape", x), [1], [2])
    return b.add("Reshape", x, b.add("Concat", [-1], b.add("Mul", channels, 2)))


CASES = {
    "batch norm": (lambda b, x: b.add("Relu", batch_norm(b, conv(b, x))), "Conv"),
    "batch norm on a grouped transpose": (
        lambda b, x: batch_norm(b, b.add("ConvTranspose", x, noise(4, 2, 2, 2), group=2)),
        "ConvTranspose",
    ),
    "linear layer": (
        lambda b, x: b.add("Sub", b.add("Div", b.add("MatMul", x, noise(6, 3)), 2.0), noise(3)),
        "MatMul",
    ),
    "hard-swish": (lambda b, x: hard_swish(b, conv(b, x)), "Conv"),
    "swish": (lambda b, x: b.add("Mul", b.add("Sigmoid", b.add("Mul", x, 1.0)), x), "Swish"),
    "layer norm": (layer_norm, "LayerNorm"),
    "fixed sizes": (fixed_sizes, "Reshape"),
    "no fusion: another limit": (lambda b, x: hard_swish(b, x, 5.0), "Add Clip Mul Div"),
    "no fusion: another axis": (
        lambda b, x: layer_norm(b, x, 1),
        "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add",
    ),
    "no fusion: scale by column": (lambda b, x: b.add("Mul", conv(b, x, 6), noise(6)), "Conv Mul"),
    "no fusion: constant minus layer": (lambda b, x: b.add("Sub", 1.0, conv(b, x)), "Conv Sub"),
    "no fusion: scale after activation": (
        lambda b, x: batch_norm(b, conv(b, x, activation="Relu")),
        "Conv Mul Add",
    ),
    "no fusion: two users": (shared_conv, "Conv Relu Mul Div"),
}


def built(body):
    builder = GraphBuilder()
    return builder.finish(body(builder, builder.input("x", (None, 4, None, 6))))


def assert_same_answers(graph, other):
    feed = {"x": noise(2, 4, 5, 6) * 3}
    assert other.outputs == graph.outputs
    for got, want in zip(run(other, feed), run(graph, feed), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_passes_leave_these_nodes_and_the_same_answers(body, expected):
    graph = built(body)
    assert " ".join(node.op for node in optimise(graph).nodes) == expected
    assert_same_answers(graph, optimise(graph))


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_can_be_switched_off_and_is_then_missed(name):
    graphs = [built(body) for body, _ in CASES.values()]
    without = [optimise(graph, disabled=[name]) for graph in graphs]
    for graph, other in zip(graphs, without, strict=True):
        assert_same_answers(graph, other)
    assert [graph.nodes for graph in without] != [optimise(graph).nodes for graph in graphs]


def test_outputs_survive_when_they_are_shared_constant_or_used_further():
    b = GraphBuilder()
    x = b.input("x", (None, 4, None, 6))
    y = conv(b, x)
    graph = b.finish({"a": y, "b": y, "c": b.add("Relu", y), "d": x, "e": b.add("Add", 1.0, 2.0)})
    optimised = optimise(graph)
    assert {port.name for port in graph.outputs} <= {node.output for node in optimised.nodes}
    assert_same_answers(graph, optimised)
