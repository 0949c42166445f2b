"""Merge runs of reshapes and of transposes, and drop those that then do nothing."""

from ..graph import Graph, Node
from .extents import extents
from .rewrite import Rewriter, new, rewrite


def remove_reshapes(graph: Graph) -> Graph:
    sizes = extents(graph)

    def reshape(sweep: Rewriter, node: Node) -> Node:
        x, shape = node.inputs
        earlier = sweep.made_by(x, "Reshape")
        # A 0 copies from the input, so it would mean another size after the merge.
        if earlier and 0 not in sweep.facts[shape].sizes:
            x = earlier.inputs[0]
        return new("Identity", x) if sizes[x] == sizes[node.output] else new("Reshape", x, shape)

    def transpose(sweep: Rewriter, node: Node) -> Node:
        (x,), perm = node.inputs, list(node.attributes["perm"])
        if earlier := sweep.made_by(x, "Transpose"):
            x, perm = earlier.inputs[0], [earlier.attributes["perm"][axis] for axis in perm]
        return new("Identity", x) if perm == sorted(perm) else new("Transpose", x, perm=perm)

    rules = {"Reshape": reshape, "Transpose": transpose}
    return rewrite(graph, lambda s, node: rules[node.op](s, node) if node.op in rules else None)
