"""From a source model to the graph that is written."""

from __future__ import annotations

from collections.abc import Collection

from .errors import ConversionError
from .graph import Graph
from .operators import OPERATORS
from .passes import optimise
from .quantise import quantise_weights
from .readers.program import SourceModel
from .versions import VERSION, has

_QUANTISED_SINCE = "0.2"


def convert(
    model: SourceModel,
    *,
    weights: str = "float32",
    target: str = VERSION,
    disabled: Collection[str] = (),
) -> Graph:
    """A graph for the runtime version `target`, with `float32`, `int16` or `int8` weights."""
    graph = optimise(model.graph(), disabled=disabled, target=target)
    needs = {f"the operator {op}": OPERATORS[op].since for op in graph.operators}
    if weights != "float32":
        needs[f"{weights} weights"] = _QUANTISED_SINCE
    lacking = [f"{what} (since {since})" for what, since in needs.items() if not has(target, since)]
    if lacking:
        raise ConversionError(
            f"{model.path}: cannot be written for runtime {target}, which lacks "
            f"{', '.join(lacking)}; raise --target_version"
        )
    return graph if weights == "float32" else quantise_weights(graph, weights)
