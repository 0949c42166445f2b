"""Drop arithmetic that changes nothing, such as x * 1 or (x + 3) - 3. It would hide fusions."""

from dataclasses import replace

from ..graph import Graph, Node
from .rewrite import Rewriter, new, rewrite

_INVERSE = {"Add": "Sub", "Sub": "Add", "Mul": "Div", "Div": "Mul"}


def remove_neutrals(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node:
    copies = [sweep.made_by(name, "Identity") for name in node.inputs]
    sources = (c.inputs[0] if c else name for c, name in zip(copies, node.inputs, strict=True))
    node = replace(node, inputs=tuple(sources))
    if node.op not in _INVERSE or not (found := sweep.with_scalar(node)):
        return node
    x, value = found
    if value == (0 if node.op in ("Add", "Sub") else 1):
        return new("Identity", x)
    undone = sweep.with_scalar(sweep.made_by(x, _INVERSE[node.op]))
    return new("Identity", undone[0]) if undone and undone[1] == value != 0 else node
