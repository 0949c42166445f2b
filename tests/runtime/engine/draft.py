"""A graph in the making, with the random choices that the operator cases share."""

from dataclasses import replace

import numpy as np

from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.graph import Scales
from harness.runtime.opt.operators import ACTIVATIONS

CHANNELS = (1, 2, 3, 4, 7, 8, 9, 16, 17, 24, 29, 32, 37, 58)


class Draft:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.builder = GraphBuilder()
        self.add = self.builder.add
        self.inputs = {}

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def ints(self, low, high, count):
        return tuple(int(n) for n in self.rng.integers(low, high + 1, count))

    def int(self, low, high):
        return self.ints(low, high, 1)[0]

    def floats(self, *shape):
        return np.asarray(self.rng.standard_normal(shape), np.float32)

    def shape(self, least_rank=0):
        rank = self.int(least_rank, 4)
        return tuple(self.rng.permutation([self.pick(*CHANNELS), *self.ints(1, 4, 3)][:rank]))

    def given(self, value):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = value
        return self.builder.input(name, value.shape, value.dtype.name)

    def tensor(self, *shape, dtype=np.float32, positive=False):
        """An input that reaches the operator dense, channels-last, permuted or with gaps."""
        rank = len(shape)
        orders = [range(rank), self.rng.permutation(rank), *[(0, 2, 3, 1)] * (2 * (rank == 4))]
        order = list(self.pick(*orders))
        sizes = [int(shape[axis]) for axis in order]
        gap = self.pick(None, None, self.int(0, rank - 1)) if rank else None
        if gap is not None:
            size, step = sizes[gap], self.pick(1, 1, 2, -1)
            sizes[gap] = 2 * size + 1
        value = self.floats(*sizes) * (3 if dtype == np.float32 else 50)
        x = self.given(np.asarray(abs(value) + 0.1 if positive else value, dtype))
        if gap is not None:
            start = 1 if step > 0 else size
            x = self.add("Slice", x, [start], [start + size * step], axis=gap, step=step)
        return self.add("Transpose", x, perm=tuple(np.argsort(order))) if rank else x

    def image(self, channels, widest=12):
        return self.tensor(self.pick(1, 1, 2), channels, self.int(1, 7), self.int(1, widest))

    def quantised(self, graph):
        """With some of the float constants stored as integers, scaled along any axis."""
        constants, scales = dict(graph.constants), {}
        for name, value in graph.constants.items():
            dtype = self.pick(None, None, np.int8, np.int16)
            if dtype and value.dtype == np.float32 and value.ndim:
                axis, top = self.int(0, value.ndim - 1), np.iinfo(dtype).max
                constants[name] = self.rng.integers(-top, top, value.shape, dtype, endpoint=True)
                scales[name] = Scales(axis, self.floats(value.shape[axis]) / top)
        return replace(graph, constants=constants, scales=scales)

    def parameters(self, activation):
        alpha, beta = (-1.0, 2.0) if activation == "Clip" else (0.2, 0.5)
        return {"alpha": alpha, "beta": beta} if activation else {}

    def fused(self):
        activation = self.pick("", "Relu", "HardSwish", self.pick(*ACTIVATIONS))
        after = self.pick({}, {"post_scale": -0.75, "post_shift": 0.25})
        return {"activation": activation, **self.parameters(activation), **after}

    def conv(self, x, weight, **options):
        operands = [weight, *self.bias(len(weight))]
        if len(operands) == 2 and self.int(0, 1):
            operands.append(
                self.tensor(*self.builder.shape(self.add("Conv", x, weight, **options)))
            )
        return self.add("Conv", x, *operands, **options, **self.fused())

    def bias(self, count):
        return self.pick([], [self.floats(count)])

    def window(self):
        padding = self.pick(
            {},
            {"pads": self.ints(0, 2, 4)},
            {"pads": self.ints(0, 3, 4)},
            {"auto_pad": self.pick("same_upper", "same_lower")},
        )
        return {"strides": self.pick((1, 1), (2, 2), self.ints(1, 3, 2)), **padding}
