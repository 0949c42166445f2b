"""The passes, in running order. Any may be left out: a graph is sound without them."""

from collections.abc import Callable, Collection, Mapping

from ..graph import Graph
from .fold_constants import fold_constants
from .fold_scales import fold_scales
from .fuse_activations import fuse_activations
from .fuse_layer_norm import fuse_layer_norm
from .fuse_swish import fuse_swish
from .remove_identities import remove_identities
from .remove_neutrals import remove_neutrals

PASSES: Mapping[str, Callable[[Graph], Graph]] = {
    run.__name__: run
    for run in (
        fold_constants,
        remove_neutrals,
        remove_identities,
        fuse_swish,
        fuse_layer_norm,
        fold_scales,
        fuse_activations,
    )
}


def optimise(graph: Graph, *, disabled: Collection[str] = ()) -> Graph:
    for name, run in PASSES.items():
        if name not in disabled:
            graph = run(graph)
    return graph
