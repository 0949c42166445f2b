"""A generated model as plain data, and the graph and inputs that it stands for.

Layers are drawn without regard to shapes, and one that does not fit is passed over. So every
blueprint is valid, and shrinking may drop any layer or lower any size.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

from harness.models.generated.layers import CHANNELS, LAYERS, MisfitError, Site
from harness.runtime.opt import ConversionError, Graph, reference
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.graph import Array

_MOST_ELEMENTS = 200_000
_LARGEST_VALUE = 100  # beyond it, a softmax or a difference magnifies rounding into a false alarm
_GROWTH = (1, 0, 3, 5)  # of each dynamic axis, in the last sample
_FAVOURED = {"Conv": 8, "MatMul": 2}  # where runtimes have the most code


@dataclass(frozen=True)
class Blueprint:
    shape: tuple[int, int, int, int]
    dynamic: tuple[int, ...]
    layers: Sequence[tuple[str, Mapping[str, Any]]]


@dataclass(frozen=True, eq=False)
class Design:
    graph: Graph
    inputs: tuple[Array, ...]  # a sample each, for the graph's one input
    operators: tuple[str, ...]

    def __str__(self) -> str:
        return f"{', '.join(self.operators)} on {self.graph.inputs[0]}"


def blueprints(operators: Collection[str], most: int) -> st.SearchStrategy[Blueprint]:
    def layer(name: str) -> st.SearchStrategy[tuple[str, Mapping[str, Any]]]:
        return st.tuples(st.just(name), st.fixed_dictionaries(dict(LAYERS[name].choices)))

    names = [name for name in LAYERS if name in operators for _ in range(_FAVOURED.get(name, 1))]
    side = st.integers(1, 36)
    return st.builds(
        Blueprint,
        shape=st.tuples(st.integers(1, 2), CHANNELS, side, side),
        dynamic=st.sampled_from(((), (3,), (2, 3), (0, 2, 3))),
        layers=st.lists(st.sampled_from(names).flatmap(layer), min_size=1, max_size=most),
    )


def realise(blueprint: Blueprint, seed: int) -> Design | None:
    """None if no layer fits."""
    shape, dynamic = blueprint.shape, blueprint.dynamic
    grown = [size + _GROWTH[axis] * (axis in dynamic) for axis, size in enumerate(shape)]
    rng = np.random.default_rng(seed)
    inputs = tuple(rng.standard_normal(each, np.float32) for each in (shape, shape, grown))
    builder = GraphBuilder()
    x = builder.input("x", [None if axis in dynamic else size for axis, size in enumerate(shape)])
    planes = {x: [each.shape[2:] for each in inputs]}
    design, values = None, inputs
    for name, choices in blueprint.layers:
        earlier = tuple(each for each in reversed(planes) if planes[each] == planes[x])
        # Its own generator, so that a layer keeps its weights when another is dropped.
        site = Site(deepcopy(builder), x, values, earlier, np.random.default_rng((seed, 1)))
        with suppress(MisfitError, ConversionError):
            y = LAYERS[name].add(site, **choices)
            graph = deepcopy(site.builder).finish(y)
            values = tuple(_tame(reference.run(graph, {"x": each})[0]) for each in inputs)
            builder, x, planes[y] = site.builder, y, [each.shape[2:] for each in values]
            design = Design(graph, inputs, (*(design.operators if design else ()), name))
    return design


def _tame(y: Array) -> Array:
    if not 0 < y.size <= _MOST_ELEMENTS or not abs(y).max() <= _LARGEST_VALUE:
        raise MisfitError
    return y
