"""Recognise swish and hard-swish where an exporter has spelled them out."""

from ..graph import Graph, Node
from .rewrite import Rewriter, both_ways, new, rewrite


def fuse_swish(graph: Graph) -> Graph:
    return rewrite(graph, lambda sweep, node: _gated(sweep, node) or _scaled_clip(sweep, node))


def _gated(sweep: Rewriter, node: Node) -> Node | None:
    """x * sigmoid(x), and x * hard_sigmoid(x)."""
    for x, other in both_ways(node) if node.op == "Mul" else []:
        gate = sweep.only_for_us(other, "Sigmoid", "HardSigmoid")
        if gate and gate.inputs == (x,):
            return new(gate.op.replace("Sigmoid", "Swish"), x, **gate.attributes)
    return None


def _scaled_clip(sweep: Rewriter, node: Node) -> Node | None:
    """clip(x + 3, 0, 6) / 6, and x * clip(x + 3, 0, 6) / 6, with any such numbers."""
    found = sweep.with_scalar(node) if node.op in ("Div", "Mul") else None
    if not found or found[1] <= 0:
        return None
    limit = found[1] if node.op == "Div" else 1 / found[1]
    if ramp := _ramp(sweep, found[0], limit):
        return new("HardSigmoid", ramp[0], alpha=1 / limit, beta=ramp[1] / limit)
    product = sweep.only_for_us(found[0], "Mul")
    for x, other in both_ways(product) if product else []:
        if (ramp := _ramp(sweep, other, limit)) and ramp[0] == x:
            return new("HardSwish", x, alpha=1 / limit, beta=ramp[1] / limit)
    return None


def _ramp(sweep: Rewriter, tensor: str, limit: float) -> tuple[str, float] | None:
    """The x and the offset of clip(x + offset, 0, limit)."""
    clip = sweep.only_for_us(tensor, "Clip")
    if not clip or clip.attributes["alpha"] or abs(clip.attributes["beta"] / limit - 1) > 1e-6:
        return None
    return sweep.with_scalar(sweep.only_for_us(clip.inputs[0], "Add"))
