"""Fold what scales or shifts each output channel of a layer into its weights and bias.

That covers batch normalisation, which the readers spell as a product and a sum.
"""

import numpy as np

from ..deferred import Constant, mapped
from ..graph import Array, Graph, Node
from ..operators import LAYERS
from .rewrite import Rewriter, changed, is_linear, rewrite


def fold_scales(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    found = sweep.with_constant(node) if node.op in ("Add", "Sub", "Mul", "Div") else None
    layer = found and sweep.only_for_us(found[0], *LAYERS)
    if not found or not layer or not is_linear(layer):
        return None
    if not all(name in sweep.constants for name in layer.inputs[1:]):
        return None
    values = _per_channel(sweep, layer, found[1])
    if values is None or not np.isfinite(values).all() or (node.op == "Div" and not values.all()):
        return None
    x, weight = layer.inputs[:2]
    bias = np.asarray(
        sweep.constants[layer.inputs[2]] if layer.inputs[2:] else np.zeros_like(values)
    )
    if node.op in ("Add", "Sub"):
        bias = bias + values if node.op == "Add" else bias - values
        return changed(layer, x, weight, sweep.constant(bias, layer.output))
    factors = values if node.op == "Mul" else 1 / values
    weight = sweep.constant(_scaled(layer, sweep.constants[weight], factors), layer.output)
    biases = [sweep.constant(bias * factors, layer.output)] if layer.inputs[2:] else []
    return changed(layer, x, weight, *biases)


def _per_channel(sweep: Rewriter, layer: Node, constant: Constant) -> Array | None:
    """The constant's value on each channel, if it varies along no other axis."""
    shape = sweep.facts[layer.output].shape
    axis = -1 if layer.op == "MatMul" else 1
    sizes, channels = (1,) * (len(shape) - constant.ndim) + constant.shape, shape[axis] or 0
    if len(sizes) > len(shape) or constant.size != sizes[axis] or sizes[axis] not in (1, channels):
        return None
    return np.broadcast_to(np.asarray(constant).ravel(), channels)


def _scaled(layer: Node, weight: Constant, factors: Array) -> Constant:
    if layer.op == "Conv":
        factors = factors[:, None, None, None]
    elif layer.op == "ConvTranspose":  # Its output channels are on axis 1, group by group.
        group = layer.attributes["group"]
        rows = factors.reshape(group, -1, 1, 1)
        factors = rows if group == 1 else rows.repeat(weight.shape[0] // group, 0)
    return mapped(np.multiply, weight, factors)
