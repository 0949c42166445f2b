"""Seeded one-operator graphs, with sizes on both sides of every vector and tile boundary."""

from dataclasses import replace
from functools import cache

import numpy as np

from harness.runtime.opt import ConversionError, run
from harness.runtime.opt.operators import ACTIVATIONS, BINARY
from harness.runtime.opt.quantisation.convolutions import Levels, with_integers
from tests.runtime.engine.draft import CHANNELS, Draft


def conv(d):
    group = d.pick(1, 1, 1, 2, 3)
    inputs, outputs = d.pick(*CHANNELS[:9]), d.pick(*CHANNELS)
    kernel = d.pick((1, 1), (3, 3), d.ints(1, 4, 2))
    weight = d.floats(outputs * group, inputs, *kernel) / 4
    window = {**d.window(), "dilations": d.pick((1, 1), (1, 1), d.ints(1, 3, 2))}
    x = d.image(inputs * group, d.pick(12, 12, 50))
    return d.conv(x, weight, group=group, **window)


def conv_int8(d):
    inputs, outputs = d.pick(*CHANNELS), d.pick(*CHANNELS)
    weight = d.floats(outputs, inputs, *d.pick((1, 1), (3, 3), d.ints(1, 4, 2))) / 8
    window = {**d.window(), "dilations": d.pick((1, 1), (1, 1), d.ints(1, 3, 2))}
    x = d.image(inputs, d.pick(12, 12, 50))
    y = d.add("Conv", x, weight, **window)
    residual = d.pick([], [d.tensor(*d.builder.shape(y))])
    y = d.add("Conv", x, weight, d.floats(outputs), *residual, **window, **d.fused())
    # Steps so fine that some of the input is clipped.
    step, lowest = d.rng.uniform(0.01, 0.05, inputs), d.rng.integers(-255, 1, inputs)
    bounded = d.pick(False, True)
    levels = Levels(x, step.astype(np.float32), lowest.astype(np.float32), bounded=bounded)
    return with_integers(d.builder.finish(y), {y: levels})


def wide_conv_int8(d):
    """At both ends of the bytes' range, where 16-bit sums would saturate. 3x3 suits Winograd."""
    inputs, outputs, size = d.pick(16, 17, 37), d.pick(9, 29, 58), d.pick(1, 3)
    x = d.tensor(1, inputs, d.int(3, 7), d.int(3, 9))
    weight = np.sign(d.floats(outputs, inputs, size, size)) / 8
    y = d.add("Conv", x, weight, d.floats(outputs), pads=(1, 0, 0, 1))
    levels = Levels(x, np.full(inputs, 1e-3, np.float32), np.full(inputs, -99, np.float32))
    return with_integers(d.builder.finish(y), {y: levels})


def pairs_at_the_bound(d):
    """With bytes at their ends, every pair of products just fits in 16 bits, or one does not."""
    pairs, outputs, taps = d.pick(4, 9), d.pick(7, 29), d.pick(1, 3)
    x = d.tensor(1, 2 * pairs, 3, 7)
    y = d.add("Conv", x, d.floats(outputs, 2 * pairs, 1, taps))
    levels = Levels(x, np.full(2 * pairs, 1e-3, np.float32), np.full(2 * pairs, -99, np.float32))
    graph = with_integers(d.builder.finish(y), {y: levels})
    fitting = [(64, 64), (127, 1), (-64, -64), (-128, 0), (127, -128)]
    weight = d.rng.choice(fitting, (outputs, taps, pairs)).astype(np.int8)
    anywhere = tuple(d.rng.integers(weight.shape[:3]))
    weight[anywhere] = d.pick((0, 0), (65, 64), (-1, -128), (-128, -128))
    weight = weight.reshape(outputs, 1, taps, -1).transpose(0, 3, 1, 2).copy()
    return replace(graph, constants={**graph.constants, f"{y}/weight": weight})


def separable_int8(d):
    """A depthwise layer hands its result on as bytes, unless something else needs the floats.

    Its sums are exact, so that no rounding error moves one to another level.
    """
    channels, size = d.pick(*CHANNELS[1:]), d.pick(3, 5, 2)
    x = d.add("Quantise", d.image(channels, 44), alpha=0.25, beta=-128)
    weight = np.rint(d.floats(channels, 1, size, size) * 2)
    activation = d.pick("", "Relu", "Relu", "LeakyRelu")
    after = {"activation": activation, "alpha": 0.5}
    x = d.add("Conv", x, weight, group=channels, **d.window(), **after)
    weight, bias = d.floats(channels, channels, 1, 1), d.floats(channels)
    residual, window = d.pick(*[([], {})] * 4, ([x], {}), ([], d.window()))
    y = d.add("Conv", x, weight, bias, *residual, **window)
    step, lowest = np.full(channels, 0.5), d.rng.integers(-255, 1, channels)
    bounded = d.pick(False, True)
    levels = Levels(x, step.astype(np.float32), lowest.astype(np.float32), bounded=bounded)
    return with_integers(d.builder.finish(y), {y: levels})


def quantise(d):
    return d.add("Quantise", d.tensor(*d.shape(1)), alpha=0.03, beta=d.int(-255, 0))


def winograd(d):
    inputs, outputs = d.pick(16, 17, 24, 37), d.pick(8, 9, 24, 29, 58)
    x = d.tensor(d.pick(1, 2), inputs, d.int(1, 10), d.int(1, 19))
    return d.conv(x, d.floats(outputs, inputs, 3, 3) / 12, **{**d.window(), "strides": (1, 1)})


def depthwise(d):
    channels = d.pick(*CHANNELS[1:])
    weight = d.floats(channels, 1, *d.pick((3, 3), (5, 5), (3, 3), (5, 5), d.ints(1, 7, 2)))
    window = {**d.window(), "dilations": d.pick((1, 1), (1, 1), (1, 1), d.ints(1, 2, 2))}
    x = d.image(channels, 44)
    return d.conv(x, weight, group=channels, **window)


def conv_transpose(d):
    kernel, inputs, outputs = d.ints(1, 3, 2), d.pick(*CHANNELS[:7]), d.pick(*CHANNELS[:9])
    general = {
        "group": d.pick(1, 2),
        "strides": d.ints(1, 3, 2),
        "pads": d.ints(0, 2, 4),
        "dilations": d.ints(1, 2, 2),
        "output_padding": d.ints(0, 1, 2),
    }
    options = d.pick(general, general, {"group": 1, "strides": kernel})
    group = options["group"]
    operands = [d.floats(inputs * group, outputs, *kernel), *d.bias(outputs * group)]
    return d.add("ConvTranspose", d.image(inputs * group, 6), *operands, **options, **d.fused())


def matmul(d):
    rows, depth, columns = d.pick(1, 2, 5, 13, 31), d.pick(*CHANNELS), d.pick(*CHANNELS, 80)
    a_batch, b_batch = d.pick(((), ()), ((3,), ()), ((2, 3), (2, 3)), ((2, 1), (3,)), ((), (2,)))
    b = d.pick(d.floats, d.tensor)(*b_batch, depth, columns)
    return d.add("MatMul", d.tensor(*a_batch, rows, depth), b, *d.bias(columns), **d.fused())


def large_matmul(d):
    """Its weights are loaded in several pieces, and its rows multiplied in several blocks."""
    return d.add("MatMul", d.tensor(d.pick(1, 3, 250), 151), d.floats(151, 113))


def pool(d):
    op, options = d.pick(("MaxPool", {}), ("AveragePool", {"count_include_pad": d.int(0, 1)}))
    window = {**d.window(), "kernel": d.ints(1, 4, 2)}
    ceil_mode = 0 if "auto_pad" in window else d.int(0, 1)
    return d.add(op, d.image(d.pick(*CHANNELS)), ceil_mode=ceil_mode, **window, **options)


def reduction(d):
    op, shape = d.pick("ReduceMean", "ReduceMean", "ReduceMax"), d.shape(1)
    first = d.int(0, len(shape) - 1)
    if d.int(0, 1):
        return d.add(op, d.image(d.pick(*CHANNELS)), axes=(2, 3))
    axes = tuple(range(first, d.int(first + 1, len(shape))))
    return d.add(op, d.tensor(*shape), axes=axes)


def resize(d):
    return d.add(
        "Resize",
        d.tensor(d.int(1, 2), d.pick(1, 3, 9), d.int(2, 7), d.int(2, 7)),
        *d.pick([], [d.ints(1, 12, 2)]),
        scales=(d.pick(0.6, 1.0, 2.0, 2.5), d.pick(0.5, 1.7, 2.0, 3.0)),
        mode=d.pick("nearest", "linear"),
        coordinates=d.pick("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"),
        rounding=d.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
    )


def softmax(d):
    shape = d.shape(1)
    x = d.add("Mul", d.tensor(*shape), d.pick(1.0, 40.0))
    return d.add("Softmax", x, axis=d.int(0, len(shape) - 1))


def layer_norm(d):
    shape = d.shape(1)
    return d.add("LayerNorm", d.tensor(*shape), d.floats(shape[-1]), d.floats(shape[-1]))


def binary(d):
    op, shape = d.pick(*BINARY), d.shape()
    dtype = np.float32 if op == "Pow" else d.pick(np.float32, np.float32, np.int64)

    def operand(**options):
        sizes = [d.pick(size, size, 1) for size in shape][d.pick(0, 0, 1, 4) :]
        return d.tensor(*d.pick(shape, sizes), dtype=dtype, **options)

    return d.add(op, operand(positive=op == "Pow"), operand())


def exponential(d):
    return d.add(d.pick("Exp", "Erf"), d.tensor(*d.shape(1)))


def interleave(d):
    shape = d.int(1, 2), d.pick(*CHANNELS), *d.ints(1, 4, 2)
    return d.add("Interleave", *(d.tensor(*shape) for _ in range(d.pick(1, 2, 2, 2, 3))))


def expand(d):
    shape = d.shape()
    sizes = ([d.pick(size, 1) for size in shape][d.pick(0, 0, 1) :] for _ in range(2))
    x = d.tensor(*next(sizes), dtype=d.pick(np.float32, np.int64))
    return d.add("Expand", x, np.array(next(sizes), np.int64))


def pad(d):
    shape, mode = d.shape(1), d.pick("constant", "reflect", "edge")
    most = [min(size - 1, 3) if mode == "reflect" else 3 for size in shape]
    before, after = ([d.int(0, limit) for limit in most] for _ in range(2))
    return d.add("Pad", d.tensor(*shape), before=before, after=after, mode=mode, value=0.5)


def activation(d):
    op = d.pick(*ACTIVATIONS, "Sqrt")
    if op == "Sqrt":
        return d.add(op, d.tensor(*d.shape(), positive=True))
    x = d.add("Mul", d.tensor(*d.shape()), d.pick(0.01, 1.0, 50.0))
    return d.add(op, x, **d.parameters(op))


def reshape(d):
    factors = d.ints(1, 3, 6)

    def grouped():
        cuts = sorted(d.ints(0, 6, d.int(0, 4)))
        return [int(np.prod(part)) for part in np.split(factors, cuts)]

    shape = grouped()
    shape[d.int(0, len(shape) - 1)] = -1
    return d.add("Reshape", d.tensor(*grouped(), dtype=d.pick(np.float32, np.int64)), shape)


def channel_shuffle(d):
    x = d.add("Reshape", d.tensor(2, 12, 3, 5), [0, d.pick(2, 3), -1, 3, 5])
    return d.add("Reshape", d.add("Transpose", x, perm=(0, 2, 1, 3, 4)), [0, 12, 3, 5])


def concat(d):
    shape, dtype = d.shape(1), d.pick(np.float32, np.int64)
    axis = d.int(0, len(shape) - 1)
    sizes = d.ints(1, 9, d.int(1, 4))
    parts = [d.tensor(*shape[:axis], size, *shape[axis + 1 :], dtype=dtype) for size in sizes]
    return d.add("Concat", *parts, axis=axis)


def slice_(d):
    shape = d.shape(1)
    start, end = (d.pick(*d.ints(-6, 6, 4), 2**63 - 1, -(2**63)) for _ in range(2))
    options = {"axis": d.int(0, len(shape) - 1), "step": d.pick(1, 1, 2, -1, -3)}
    return d.add("Slice", d.tensor(*shape), [start], [end], **options)


def cast(d):
    x = d.tensor(*d.shape(), dtype=d.pick(np.float32, np.int64))
    return d.add("Cast", x, to=d.pick("float32", "int64"))


def shape_arithmetic(d):
    x = d.tensor(*d.ints(1, 4, 3))
    sizes = [d.add("Slice", d.add("Shape", x), [axis], [axis + 1]) for axis in range(3)]
    return d.add("Reshape", x, d.add("Concat", sizes[2], d.add("Mul", sizes[0], sizes[1])))


FAMILIES = {
    conv: 60,
    conv_int8: 40,
    wide_conv_int8: 8,
    pairs_at_the_bound: 12,
    separable_int8: 20,
    quantise: 5,
    winograd: 12,
    depthwise: 60,
    conv_transpose: 20,
    matmul: 40,
    large_matmul: 8,
    pool: 30,
    reduction: 30,
    resize: 30,
    softmax: 10,
    layer_norm: 10,
    binary: 60,
    activation: 40,
    exponential: 10,
    interleave: 15,
    expand: 12,
    pad: 20,
    reshape: 30,
    channel_shuffle: 6,
    concat: 15,
    slice_: 25,
    cast: 8,
    shape_arithmetic: 3,
}
"""How many cases to make of each."""


@cache
def cases(family):
    """(graph, inputs, expected output) for each."""
    found, seed = [], 0
    while len(found) < FAMILIES[family]:
        draft, seed = Draft(seed), seed + 1
        try:
            graph = family(draft)
            if isinstance(graph, str):  # Most families leave the finishing to us.
                graph = draft.quantised(draft.builder.finish(graph))
            inputs = [draft.inputs[port.name] for port in graph.inputs]
            found.append((graph, inputs, run(graph, draft.inputs)[0]))
        except ConversionError:  # such as a window that is larger than its image
            assert seed < 4 * FAMILIES[family]
    return found


def assert_matches(graph, y, expected, tolerance=1e-5):
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    # A bounded activation hides the size of the sums, whose rounding errors it passes on.
    scale = max(scale, 5) if any("activation" in n.attributes for n in graph.nodes) else scale
    np.testing.assert_allclose(
        y, expected, rtol=tolerance, atol=tolerance * scale, strict=True, err_msg=str(graph.nodes)
    )
