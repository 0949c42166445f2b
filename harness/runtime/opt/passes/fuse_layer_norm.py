"""Recognise layer normalisation where an exporter has spelled it out."""

from ..graph import Graph, Node
from .rewrite import Rewriter, new, rewrite


def fuse_layer_norm(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    """(x - mean(x)) / sqrt(mean((x - mean(x)) ** 2) + epsilon) * scale + bias"""
    shifted = sweep.with_constant(node) if node.op == "Add" else None
    scaled = shifted and sweep.with_constant(sweep.only_for_us(shifted[0], "Mul"))
    if not shifted or not scaled or not (ratio := sweep.only_for_us(scaled[0], "Div")):
        return None
    centred, root = sweep.made_by(ratio.inputs[0], "Sub"), sweep.made_by(ratio.inputs[1], "Sqrt")
    if not centred or not root or _averaged(sweep, centred.inputs[1]) != centred.inputs[0]:
        return None
    variance = sweep.with_scalar(sweep.made_by(root.inputs[0], "Add"))
    if not variance or _squared(sweep, _averaged(sweep, variance[0])) != centred.output:
        return None
    x, scale, bias = centred.inputs[0], scaled[1], shifted[1]
    length = sweep.facts[x].shape[-1] or scale.size
    if not scale.shape == bias.shape == (length,) or length == 1:
        return None
    parameters = sweep.constant(scale, node.output), sweep.constant(bias, node.output)
    return new("LayerNorm", x, *parameters, epsilon=variance[1])


def _averaged(sweep: Rewriter, tensor: str) -> str:
    """What `tensor` is the mean of, over the last axis; else nothing."""
    mean = sweep.made_by(tensor, "ReduceMean")
    last = len(sweep.facts[tensor].shape) - 1
    return mean.inputs[0] if mean and mean.attributes["axes"] == (last,) else ""


def _squared(sweep: Rewriter, tensor: str) -> str:
    if (product := sweep.made_by(tensor, "Mul")) and len(set(product.inputs)) == 1:
        return product.inputs[0]
    power = sweep.with_scalar(sweep.made_by(tensor, "Pow"))
    return power[0] if power and power[1] == 2 else ""
