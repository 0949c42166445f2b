"""Let a convolution add the skip connection that follows it."""

import numpy as np

from ..graph import Graph, Node
from .extents import extents
from .rewrite import Rewriter, both_ways, changed, is_linear, rewrite


def fuse_residuals(graph: Graph) -> Graph:
    sizes = extents(graph)

    def rule(sweep: Rewriter, node: Node) -> Node | None:
        for main, skip in both_ways(node) if node.op == "Add" else []:
            conv = sweep.only_for_us(main, "Conv")
            if conv and is_linear(conv) and sizes[main] == sizes[skip]:
                x, weight, *bias = conv.inputs
                bias = bias or [sweep.constant(np.zeros(sweep.constants[weight].shape[0]), main)]
                return changed(conv, x, weight, *bias, skip)
        return None

    return rewrite(graph, rule)
