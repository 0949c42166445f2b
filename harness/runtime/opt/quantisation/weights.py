"""Weight quantisation: a smaller file, which the runtime expands to float32 as it loads."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..deferred import Constant, largest_along, mapped
from ..errors import ConversionError
from ..graph import Array, Graph, Scales

_CHANNEL_AXIS = {"Conv": 0, "ConvTranspose": 1, "MatMul": -1}


def quantise_weights(graph: Graph, dtype: str, ops: Collection[str] = _CHANNEL_AXIS) -> Graph:
    """Store layers' weights as `int8` or `int16`, with a scale for each output channel."""
    constants, scales = dict(graph.constants), dict(graph.scales)
    for node in graph.nodes:
        if node.op not in ops or (name := node.inputs[1]) not in constants or name in scales:
            continue
        weight = graph.constants[name]
        axis = _CHANNEL_AXIS[node.op] % weight.ndim
        constants[name], scales[name] = rounded(weight, axis, dtype, node.output)
    return replace(graph, constants=constants, scales=scales)


def rounded(
    weight: Constant, axis: int, dtype: str, layer: str, reach: Array | float = 0
) -> tuple[Constant, Scales]:
    """The integers of each channel span its largest weight, or its `reach` if that is more."""
    largest = np.maximum(largest_along(weight, axis), reach)
    if not np.isfinite(largest).all():
        raise ConversionError(f"the weight of '{layer}' has NaN or infinite values")
    steps = largest / np.iinfo(dtype).max
    # A channel of zeros, or so faint that its step would lose precision, becomes zeros.
    steps[steps < np.finfo(np.float32).tiny] = 1
    along = steps.reshape(-1, *[1] * (weight.ndim - 1 - axis))
    return mapped(lambda w, step: np.rint(w / step).astype(dtype), weight, along), Scales(
        axis, steps
    )
