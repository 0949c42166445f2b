"""Post-training quantisation: chooses each convolution's levels from sample inputs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..deferred import largest_along
from ..errors import ConversionError
from ..graph import Array, Graph, Node
from ..reference import evaluate, trace_calls
from .convolutions import Levels, gains_from_integers, with_integers

Sample = Mapping[str, Array]

LARGEST_LOSS = 0.02

# A channel that the samples barely stir may still be stirred by other inputs.
_NARROWEST_SHARE = 1 / 16


@dataclass(frozen=True, eq=False)
class Calibration:
    levels: Mapping[str, Levels]
    """Of the convolutions that stand integers well."""
    losses: Mapping[str, float]
    """Of those that do not: the error of each one's output, as a share of its spread."""


def calibrate(graph: Graph, samples: Sequence[Sample], largest_loss: float) -> Calibration:
    seen = defaultdict(list)
    for node, (x, *_), _ in _convolutions(graph, samples):
        seen[node.output].append(
            [statistic(x, (0, 2, 3)) for statistic in (np.min, np.max, np.mean)]
        )
    nodes = {node.output: node for node in graph.nodes}
    levels = {name: _levels(graph, nodes[name], np.array(rows)) for name, rows in seen.items()}
    lossy = _lossy(graph, levels, samples, largest_loss)
    if finer := {name: replace(levels[name], bounded=False) for name in lossy}:
        levels, lossy = levels | finer, _lossy(graph, finer, samples, largest_loss)
    return Calibration({name: each for name, each in levels.items() if name not in lossy}, lossy)


def _convolutions(
    graph: Graph, samples: Sequence[Sample]
) -> Iterator[tuple[Node, list[Array], Array]]:
    for sample in samples:
        for node, arguments, y in trace_calls(graph, sample):
            if gains_from_integers(graph, node):
                yield node, arguments, y


def _levels(graph: Graph, node: Node, statistics: Array) -> Levels:
    if not np.isfinite(statistics).all():
        raise ConversionError(f"calibration gives NaN or infinity in '{node.inputs[0]}'")
    least = np.minimum(statistics[:, 0].min(0), 0)
    span = np.maximum(statistics[:, 1].max(0), 0) - least
    widest = span.max() or np.float32(1)
    share_below = np.where(span > 0, least, least.min()) / np.where(span > 0, span, widest)
    span = np.maximum(span, widest * _NARROWEST_SHARE)
    # A channel's step ends up in its weights, so a fine step for the input is a coarse one for
    # them. The geometric mean shares the loss between the two (as SmoothQuant does).
    reach = largest_along(graph.constants[node.inputs[1]], 1)
    reach = np.maximum(reach, (reach.max() or 1) * _NARROWEST_SHARE)
    balance = np.sqrt(span / reach)
    step = balance * (span / balance).max() / 255
    lowest = np.rint(np.clip(share_below, -1, 0) * 255).astype(np.float32)
    mean = statistics[:, 2].mean(0)
    return Levels(node.inputs[0], step.astype(np.float32), lowest, mean, bounded=True)


def _lossy(
    graph: Graph, levels: Mapping[str, Levels], samples: Sequence[Sample], largest_loss: float
) -> dict[str, float]:
    """Each layer is tried alone, on the inputs that the float graph gives it."""
    integer = with_integers(graph, levels).expanded()
    twins = {node.output: node for node in integer.nodes if node.output in levels}
    sums: dict[str, Array] = defaultdict(lambda: np.zeros(2))
    for node, (x, *rest), y in _convolutions(graph, samples):
        if twin := twins.get(node.output):
            constants = [np.asarray(integer.constants[name]) for name in twin.inputs[1:5]]
            error = evaluate(twin, [x, *constants, *rest[2:]]) - y
            sums[node.output] += np.square(error).mean(), y.var()
    losses = {name: float(np.sqrt(error / (spread or 1))) for name, (error, spread) in sums.items()}
    return {name: loss for name, loss in losses.items() if loss > largest_loss}
