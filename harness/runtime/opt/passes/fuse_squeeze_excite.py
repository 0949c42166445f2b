"""Turn a residual squeeze-excite, x + x * gate, into x * (gate + 1): one sweep over x, not two."""

import numpy as np

from ..graph import Graph, Node
from .rewrite import Rewriter, both_ways, new, rewrite


def fuse_squeeze_excite(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    for x, excited in both_ways(node) if node.op == "Add" else []:
        product = sweep.only_for_us(excited, "Mul")
        for other, gate in both_ways(product) if product else []:
            if other == x and sweep.facts[gate].shape[2:] == (1, 1):
                one = sweep.constant(np.ones((), sweep.facts[gate].dtype), gate)
                return new("Mul", x, sweep.insert(new("Add", gate, one), gate))
    return None
