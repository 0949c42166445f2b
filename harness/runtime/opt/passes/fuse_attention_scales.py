"""Let a matrix product apply the scalars on its operands, as attention has on queries and keys."""

from ..graph import Graph, Node
from .rewrite import Rewriter, changed, is_linear, rewrite


def fuse_attention_scales(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    if node.op != "MatMul" or node.inputs[2:] or not is_linear(node):
        return None
    (a, left), (b, right) = (
        sweep.with_scalar(sweep.only_for_us(name, "Mul")) or (name, 1.0) for name in node.inputs
    )
    return changed(node, a, b, post_scale=left * right)
