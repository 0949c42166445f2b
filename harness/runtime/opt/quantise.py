"""Weight quantisation: a smaller file, which the runtime expands to float32 as it loads."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .errors import ConversionError
from .graph import Array, Graph, Scales

_CHANNEL_AXIS = {"Conv": 0, "ConvTranspose": 1, "MatMul": -1}


def quantise_weights(graph: Graph, dtype: str) -> Graph:
    """Store layers' weights as `int8` or `int16`, with a scale for each output channel."""
    constants, scales = dict(graph.constants), {}
    for node in graph.nodes:
        if node.op not in _CHANNEL_AXIS or (name := node.inputs[1]) not in constants:
            continue
        weight = graph.constants[name]
        if not np.isfinite(weight).all():
            raise ConversionError(f"the weight of '{node.output}' has NaN or infinite values")
        axis = _CHANNEL_AXIS[node.op] % weight.ndim
        constants[name], scales[name] = _rounded(weight, axis, dtype)
    return replace(graph, constants=constants, scales=scales)


def _rounded(weight: Array, axis: int, dtype: str) -> tuple[Array, Scales]:
    others = tuple(other for other in range(weight.ndim) if other != axis)
    steps = np.abs(weight).max(others, keepdims=True) / np.iinfo(dtype).max
    # A channel of zeros, or so faint that its step would lose precision, becomes zeros.
    steps[steps < np.finfo(np.float32).tiny] = 1
    return np.rint(weight / steps).astype(dtype), Scales(axis, steps.ravel())
