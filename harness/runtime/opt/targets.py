"""Places a graph as `--valid_targets` asks, and says what came of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from .errors import ConversionError
from .graph import CPU, Graph
from .operators import COPIES, LAYERS
from .placement import fits, place
from .places import PLACES, TARGETS, places_for
from .versions import has


def for_targets(graph: Graph, targets: Sequence[str], version: str) -> tuple[Graph, list[str]]:
    """The placed graph, and a warning for each wish that is not met."""
    places = places_for(targets, version)
    if not places:
        raise ConversionError(_no_kernel(graph, targets, version))
    warnings = [
        f"{_lack(target, version)}; falling back to {places[0]}"
        for target in targets
        if not places_for([target], version)
    ]
    if places[0] != CPU:
        graph = place(graph, places)
        if all(node.place == CPU for node in graph.nodes):
            warnings.append(
                f"no layer of this model has a kernel for {places[0]}; all is on the CPU"
            )
    return graph, warnings


def summary(graph: Graph) -> Iterator[str]:
    """What runs where, unless it is all on the CPU."""
    copies = Counter(node.op for node in graph.nodes if node.op in COPIES)
    if not copies:
        return
    for name in PLACES:
        if here := Counter(n.op for n in graph.nodes if n.place == name and n.op not in COPIES):
            yield f"placed on {name}: {_listed(here)}"
    yield f"inserted: {_listed(copies)}"


def _listed(operators: Counter[str]) -> str:
    return ", ".join(f"{count} {op}" for op, count in operators.most_common())


def _lack(target: str, version: str) -> str:
    lack = f"runtime {version} has no {target} kernels"
    if not TARGETS[target]:
        return lack
    return f"{lack} (they need --target_version={PLACES[TARGETS[target][0]].since})"


def _no_kernel(graph: Graph, targets: Sequence[str], version: str) -> str:
    node = next((node for node in graph.nodes if node.op in LAYERS), graph.nodes[0])
    working = [name for name in fits(graph)[node.output] if has(version, PLACES[name].since)]
    return (
        f"no kernel for {node.op} '{node.output}' in the targets tried: "
        f"{', '.join(_lack(target, version) for target in targets)}; "
        f"it would run on {', '.join(working)}: add arm or x86 to --valid_targets"
    )
