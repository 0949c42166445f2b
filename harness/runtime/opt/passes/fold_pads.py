"""Let a convolution pad with zeros itself, and save a copy of its input."""

from ..graph import Graph, Node
from .rewrite import Rewriter, changed, rewrite


def fold_pads(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    pad = sweep.made_by(node.inputs[0], "Pad")
    if node.op != "Conv" or node.attributes["auto_pad"] or not pad:
        return None
    before, after = pad.attributes["before"], pad.attributes["after"]
    if pad.attributes["mode"] != "constant" or any(
        (pad.attributes["value"], *before[:2], *after[:2])
    ):
        return None
    pads = [a + b for a, b in zip(node.attributes["pads"], before[2:] + after[2:], strict=True)]
    return changed(node, pad.inputs[0], *node.inputs[1:], pads=pads)
