"""From a source model to the graph that is written."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

from .errors import ConversionError, about
from .graph import Graph, spell
from .operators import OPERATORS
from .passes import optimise
from .quantisation.calibration import LARGEST_LOSS, Sample, calibrate
from .quantisation.convolutions import Levels, trained_levels, with_integers
from .quantisation.weights import quantise_weights
from .readers.program import SourceModel
from .shapes import infer
from .versions import VERSION, has

_QUANTISED_WEIGHTS_SINCE = "0.2"
_MOST_AXES, _MOST_ELEMENTS = 8, 2**30


def convert(
    model: SourceModel,
    *,
    weights: str = "float32",
    target: str = VERSION,
    disabled: Collection[str] = (),
) -> Graph:
    """A graph for the runtime version `target`, with `float32`, `int16` or `int8` weights.

    A quantisation-aware model's convolutions are computed in integers whatever `weights` says.
    Large constants are deferred: they are read from the model's files as they are written.
    """
    graph = model.deferred_graph()
    with about(model.path):
        graph = optimise(graph, disabled=disabled, target=target)
        if levels := trained_levels(graph):
            graph = _in_integers(graph, levels)
        if weights == "float32":
            _check(graph, target, {})
            return graph
        _check(graph, target, {f"{weights} weights": _QUANTISED_WEIGHTS_SINCE})
        return quantise_weights(graph, weights)


def convert_calibrated(
    model: SourceModel,
    samples: Sequence[Sample],
    *,
    largest_loss: float = LARGEST_LOSS,
    target: str = VERSION,
    disabled: Collection[str] = (),
) -> tuple[Graph, Mapping[str, float]]:
    """A graph in full INT8, and what the layers that stay in float32 would have lost."""
    graph = model.deferred_graph()
    with about(model.path):
        graph = optimise(graph, disabled=disabled, target=target)
        _check(graph, target, {"full INT8": OPERATORS["ConvInt8"].since})
        calibration = calibrate(graph, samples, largest_loss)
        levels = {**calibration.levels, **trained_levels(graph)}
        losses = {name: loss for name, loss in calibration.losses.items() if name not in levels}
        return _in_integers(graph, levels), losses


def _in_integers(graph: Graph, levels: Mapping[str, Levels]) -> Graph:
    # The other layers compute in float32, but their weights can be most of the file.
    graph = quantise_weights(with_integers(graph, levels), "int8", ["MatMul"])
    return quantise_weights(graph, "int16")


def _check(graph: Graph, target: str, needs: Mapping[str, str]) -> None:
    """That the target can run the graph and has `needs`, each given with its first version."""
    needs = {**{f"the operator {op}": OPERATORS[op].since for op in graph.operators}, **needs}
    lacking = [f"{what} (since {since})" for what, since in needs.items() if not has(target, since)]
    if lacking:
        raise ConversionError(
            f"cannot be written for runtime {target}, which lacks {', '.join(lacking)}; "
            "raise --target_version"
        )
    for name, fact in infer(graph).items():
        if len(fact.shape) > _MOST_AXES or math.prod(filter(None, fact.shape)) > _MOST_ELEMENTS:
            raise ConversionError(
                f"'{name}' is {spell(fact.shape)}, and the runtime's tensors have at most "
                f"{_MOST_AXES} axes and {_MOST_ELEMENTS:,} elements"
            )
