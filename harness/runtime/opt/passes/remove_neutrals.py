"""Drop operations that change nothing, such as a product with 1. They would hide fusions."""

from dataclasses import replace

from ..graph import Graph, Node
from .rewrite import Sweep, new, rewrite

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "Pow": 1}


def remove_neutrals(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Sweep, node: Node) -> Node:
    copies = [sweep.made_by(name, "Identity") for name in node.inputs]
    sources = (c.inputs[0] if c else name for c, name in zip(copies, node.inputs, strict=True))
    node = replace(node, inputs=tuple(sources))
    found = sweep.with_scalar(node) if node.op in _NEUTRAL else None
    return new("Identity", found[0]) if found and found[1] == _NEUTRAL[node.op] else node
