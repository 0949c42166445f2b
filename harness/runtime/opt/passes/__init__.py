"""The passes, in running order. Any may be left out: a graph is sound without them."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from ..graph import Graph
from ..versions import VERSION, has
from .fold_constants import fold_constants
from .fold_pads import fold_pads
from .fold_scales import fold_scales
from .fuse_activations import fuse_activations
from .fuse_attention_scales import fuse_attention_scales
from .fuse_channel_shuffle import fuse_channel_shuffle
from .fuse_gelu import fuse_gelu
from .fuse_layer_norm import fuse_layer_norm
from .fuse_post_scales import fuse_post_scales
from .fuse_residuals import fuse_residuals
from .fuse_squeeze_excite import fuse_squeeze_excite
from .fuse_swish import fuse_swish
from .remove_identities import remove_identities
from .remove_neutrals import remove_neutrals
from .remove_reshapes import remove_reshapes

# Each pass, and the first runtime that can run what it makes.
_SINCE: Mapping[Callable[[Graph], Graph], str] = {
    fold_constants: "0.1",
    remove_reshapes: "0.1",
    remove_neutrals: "0.1",
    remove_identities: "0.1",
    fuse_swish: "0.1",
    fuse_gelu: "0.3",
    fuse_layer_norm: "0.1",
    fuse_squeeze_excite: "0.1",
    fuse_channel_shuffle: "0.3",
    fold_pads: "0.1",
    fold_scales: "0.1",
    fuse_residuals: "0.3",
    fuse_activations: "0.1",
    fuse_attention_scales: "0.3",
    fuse_post_scales: "0.3",
}

PASSES: Mapping[str, Callable[[Graph], Graph]] = {run.__name__: run for run in _SINCE}


def optimise(graph: Graph, *, disabled: Collection[str] = (), target: str = VERSION) -> Graph:
    for name, run in PASSES.items():
        if name not in disabled and has(target, _SINCE[run]):
            with np.errstate(all="ignore"):  # An overflow is an answer, as it is at run time.
                graph = run(graph)
    return graph
