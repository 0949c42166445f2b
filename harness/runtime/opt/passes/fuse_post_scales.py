"""Let a layer apply the scalar scale and shift after its activation, as PP-LCNetV3 has them."""

from ..graph import Graph, Node
from ..operators import LAYERS
from .rewrite import Rewriter, changed, rewrite


def fuse_post_scales(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def _rule(sweep: Rewriter, node: Node) -> Node | None:
    found = sweep.with_scalar(node) if node.op in ("Add", "Mul") else None
    if not found or not (layer := sweep.only_for_us(found[0], *LAYERS)):
        return None
    scale, shift, value = layer.attributes["post_scale"], layer.attributes["post_shift"], found[1]
    if node.op == "Add":
        return changed(layer, post_shift=shift + value)
    return changed(layer, post_scale=scale * value, post_shift=shift * value)
