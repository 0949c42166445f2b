"""Turn a concatenation and the channel shuffle after it into one copy."""

from ..graph import Graph, Node
from .extents import extents
from .rewrite import Rewriter, new, rewrite


def fuse_channel_shuffle(graph: Graph) -> Graph:
    sizes = extents(graph)

    def rule(sweep: Rewriter, node: Node) -> Node | None:
        swap = node.op == "Reshape" and sweep.made_by(node.inputs[0], "Transpose")
        if not swap or swap.attributes["perm"] not in ((0, 2, 1, 3), (0, 2, 1, 3, 4)):
            return None
        groups = sweep.made_by(swap.inputs[0], "Reshape")
        joined = groups and sweep.made_by(groups.inputs[0], "Concat")
        if not groups or not joined or joined.attributes["axis"] != 1:
            return None
        # The image's axes may be joined or not: what is left over can only be theirs.
        batch, count, each, *_ = sizes[groups.output]
        if (
            sizes[node.output] == sizes[joined.output]
            and count == len(joined.inputs)
            and len(sizes[joined.output]) == 4
            and batch == sizes[joined.output][0]
            and all(sizes[name][1] == each for name in joined.inputs)
            and sweep.facts[node.output].dtype == "float32"
        ):
            return new("Interleave", *joined.inputs)
        return None

    return rewrite(graph, rule)
