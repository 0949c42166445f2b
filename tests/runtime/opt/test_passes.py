"""Each pass makes its fusion, changes no answer, and leaves look-alikes alone."""

from functools import cache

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


def gelu(b, x, half=0.5):
    gate = b.add("Add", b.add("Erf", b.add("Div", x, 2**0.5)), 1.0)
    return b.add("Mul", b.add("Mul", x, gate), half)


def gelu_by_tanh(b, x):
    inner = b.add("Add", x, b.add("Mul", 0.044715, b.add("Pow", x, 3.0)))
    gate = b.add("Add", 1.0, b.add("Tanh", b.add("Mul", inner, 0.7978846)))
    return b.add("Mul", b.add("Mul", 0.5, x), gate)


def mean(b, x):
    return b.add("ReduceMean", x, axes=(2, 3))


def downsampling_block(b, x):
    shortcut = b.add("Conv", x, noise(4, 4, 1, 1), strides=(2, 2))
    return b.add("Relu", b.add("Add", conv(b, x, strides=(2, 2)), shortcut))


def scaled_activation(b, x):
    y = b.add("Mul", b.add("Add", conv(b, x, activation="Relu"), 0.5), [3.0])
    return b.add("Tanh", y)


def excite(b, x):
    return b.add("Add", x, b.add("Mul", x, conv(b, mean(b, x), activation="Sigmoid")))


def shuffle(b, x, groups=2):
    joined = b.add("Concat", x, b.add("Relu", x), axis=1)
    image = b.add("Slice", b.add("Shape", joined), [2], [4])
    parts = b.add("Reshape", joined, b.add("Concat", [-1, groups, 8 // groups], image))
    swapped = b.add("Transpose", parts, perm=(0, 2, 1, 3, 4))
    return b.add("Reshape", swapped, b.add("Concat", [0, 8], image))


def flat_shuffle(b, x):
    joined = b.add("Concat", x, b.add("Relu", x), axis=1)
    swapped = b.add("Transpose", b.add("Reshape", joined, [0, 2, 4, -1]), perm=(0, 2, 1, 3))
    return b.add("Reshape", swapped, b.add("Shape", joined))


def attention_scores(b, x):
    keys = b.add("Mul", b.add("Transpose", x, perm=(0, 1, 3, 2)), 0.5)
    return b.add("Mul", b.add("MatMul", b.add("Mul", x, 0.25), keys), 3.0)


def padded(b, x, value):
    return conv(b, b.add("Pad", x, before=(0, 0, 0, 1), after=(0, 0, 2, 3), value=value))


def chain(op, key, *settings):
    def body(b, x):
        for setting in settings:
            x = b.add(op, x, **{key: setting}) if key else b.add(op, x, setting)
        return b.add("Relu", x)

    return body


CASES = {
    "gelu": (lambda b, x: gelu(b, conv(b, x)), "Conv"),
    "gelu of a product": (lambda b, x: gelu(b, b.add("Mul", x, x)), "Mul Gelu"),
    "gelu by tanh": (gelu_by_tanh, "GeluTanh"),
    "residual": (lambda b, x: b.add("Add", x, conv(b, x)), "Conv"),
    "residual, strided": (downsampling_block, "Conv Conv"),
    "residual, then a scale": (lambda b, x: b.add("Mul", b.add("Add", x, conv(b, x)), 2.0), "Conv"),
    "scale between activations": (scaled_activation, "Conv Tanh"),
    "squeeze-excite": (excite, "ReduceMean Conv Mul"),
    "channel shuffle": (shuffle, "Relu Interleave"),
    "channel shuffle of flat images": (flat_shuffle, "Relu Interleave"),
    "attention": (attention_scores, "Transpose MatMul"),
    "zero padding": (lambda b, x: padded(b, x, 0), "Conv"),
    "transposes": (chain("Transpose", "perm", (0, 2, 3, 1), (1, 0, 2, 3)), "Transpose Relu"),
    "transposes that cancel": (chain("Transpose", "perm", (0, 2, 3, 1), (0, 3, 1, 2)), "Relu"),
    "reshapes": (chain("Reshape", "", [0, -1], [-1, 2]), "Reshape Relu"),
    "no fusion: a copied size": (chain("Reshape", "", [3, -1], [0, 2, -1]), "Reshape Reshape Relu"),
    "no fusion: not gelu": (lambda b, x: gelu(b, x, 0.4), "Div Erf Add Mul Mul"),
    "no fusion: other padding": (lambda b, x: padded(b, x, 1), "Pad Conv"),
    "no fusion: broadcast": (
        lambda b, x: b.add("Add", x, conv(b, mean(b, x))),
        "ReduceMean Conv Add",
    ),
    "no fusion: other groups": (
        lambda b, x: shuffle(b, x, 4),
        "Relu Concat Shape Slice Concat Reshape Transpose Concat Reshape",
    ),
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


@cache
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
    missed = False
    for body, expected in CASES.values():
        without = optimise(built(body), disabled=[name])
        if " ".join(node.op for node in without.nodes) != expected:
            assert_same_answers(built(body), without)
            missed = True
    assert missed


def test_a_long_chain_does_not_exhaust_the_stack():
    graph = built(chain("Mul", "", *[1.001] * 600))
    assert len(PASSES["fuse_gelu"](graph).nodes) == len(graph.nodes)


def test_outputs_survive_when_they_are_shared_constant_or_used_further():
    b = GraphBuilder()
    x = b.input("x", (None, 4, None, 6))
    y = conv(b, x)
    graph = b.finish({"a": y, "b": y, "c": b.add("Relu", y), "d": x, "e": b.add("Add", 1.0, 2.0)})
    optimised = optimise(graph)
    assert {port.name for port in graph.outputs} <= {node.output for node in optimised.nodes}
    assert_same_answers(graph, optimised)


@pytest.mark.parametrize("case", ["residual", "scale between activations", "channel shuffle"])
def test_fusions_that_an_older_runtime_lacks_are_left_out_for_it(case):
    body, fused = CASES[case]
    assert len(optimise(built(body), target="0.2").nodes) > len(fused.split())
