"""Let a layer apply the activation that follows it, while its results are still in registers."""

from ..graph import Graph, Node
from ..operators import ACTIVATIONS, LAYERS
from .rewrite import Rewriter, can_activate, changed, rewrite


def fuse_activations(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    layer = sweep.only_for_us(node.inputs[0], *LAYERS)
    if node.op not in ACTIVATIONS or not layer or not can_activate(layer):
        return None
    return changed(layer, activation=node.op, **node.attributes)
