"""Turns a Conv into a ConvInt8, given the 256 levels that each input channel is rounded to."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..deferred import mapped
from ..graph import Array, Graph, Node
from .weights import rounded

# With fewer, rounding the input costs more than the integer products save.
_FEWEST_CHANNELS = 8
# With more weights in a filter, a sum could overflow 32 bits.
_LARGEST_FILTER = 65536


@dataclass(frozen=True, eq=False)
class Levels:
    """Channel c of `tensor` takes the values step[c] * (lowest[c] + 0...255)."""

    tensor: str
    step: Array
    lowest: Array
    mean: Array | None = None
    """Of each channel, if the levels were calibrated. The bias then makes up for the rounding."""
    bounded: bool = False
    """Whether the weights take the coarser steps that suit the engine's quicker products."""


def gains_from_integers(graph: Graph, node: Node) -> bool:
    return (
        node.op == "Conv"
        and node.attributes["group"] == 1
        and graph.constants[node.inputs[1]].shape[1] >= _FEWEST_CHANNELS
        and math.prod(graph.constants[node.inputs[1]].shape[1:]) <= _LARGEST_FILTER
    )


def with_integers(graph: Graph, levels: Mapping[str, Levels]) -> Graph:
    """`levels` is keyed by the outputs of the convolutions to change."""
    constants, scales, nodes = dict(graph.constants), dict(graph.scales), []
    for node in graph.nodes:
        if not (given := levels.get(node.output)):
            nodes.append(node)
            continue
        exact = mapped(np.multiply, constants[node.inputs[1]], given.step[:, None, None])
        reach = _largest_pairs(np.asarray(exact)) if given.bounded else 0
        weight, weight_scales = rounded(exact, 0, "int8", node.output, reach)
        bias = constants[node.inputs[2]] if node.inputs[2:] else np.zeros(weight.shape[0], "f4")
        if given.mean is not None:
            error = (
                np.asarray(exact) - np.asarray(weight) * weight_scales.steps[:, None, None, None]
            )
            bias = np.asarray(bias) + error.sum((2, 3)) @ (given.mean / given.step)
        own = {"weight": weight, "bias": bias, "factor": 1 / given.step, "lowest": given.lowest}
        named = {f"{node.output}/{role}": value for role, value in own.items()}
        constants |= named
        scales[f"{node.output}/weight"] = weight_scales
        attributes = {name: value for name, value in node.attributes.items() if name != "group"}
        inputs = (given.tensor, *named, *node.inputs[3:])
        nodes.append(Node("ConvInt8", inputs, node.output, attributes))
    return replace(graph, nodes=tuple(nodes), constants=constants, scales=scales).pruned()


def _largest_pairs(filters: Array) -> Array:
    """Each filter's largest sum of the weights of channels 2n and 2n + 1, in magnitude.

    Where that spans 127 steps, a rounded pair adds up to at most 128. That is the engine's
    PAIR_BOUND, within which it multiplies twice as fast.
    """
    odd = filters[:, 1::2]
    sums = filters[:, : 2 * odd.shape[1] : 2] + odd
    return np.asarray(np.abs(sums).max((1, 2, 3), initial=0))


def trained_levels(graph: Graph) -> dict[str, Levels]:
    """Those that a quantisation-aware model states, by rounding a convolution's input itself."""
    roundings = {node.output: node for node in graph.nodes if node.op == "Quantise"}
    levels = {}
    for node in graph.nodes:
        if gains_from_integers(graph, node) and (rounding := roundings.get(node.inputs[0])):
            channels = graph.constants[node.inputs[1]].shape[1]
            step = np.full(channels, rounding.attributes["alpha"], np.float32)
            lowest = np.full(channels, rounding.attributes["beta"], np.float32)
            levels[node.output] = Levels(rounding.inputs[0], step, lowest)
    return levels
