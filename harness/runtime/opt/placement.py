"""Picks a place for each node, and moves tensors to where they are used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .graph import CPU, Graph, Node
from .operators import LAYERS
from .places import PLACES, Use
from .shapes import Fact, infer

_MOVES = ("Reshape", "Transpose", "Identity")


def place(graph: Graph, places: Sequence[str]) -> Graph:
    """As `preferred`, but work that is cheaper than its trip to the device stays on the CPU."""
    facts = infer(graph)
    return with_copies(graph, _thrifty(graph, preferred(graph, places), facts), facts)


def preferred(graph: Graph, places: Sequence[str]) -> dict[str, str]:
    """For each node, by its output: the first of `places` that has a kernel, or else the CPU."""
    return {name: next((p for p in places if p in fit), CPU) for name, fit in fits(graph).items()}


def fits(graph: Graph) -> dict[str, list[str]]:
    """The places that have a kernel for each node, by its output."""
    facts, found = infer(graph), {}
    data = {port.name for port in graph.inputs}
    for node in graph.nodes:
        if node.op != "Shape" and not data.isdisjoint(node.inputs):
            data.add(node.output)
        use = Use(node, facts, graph.constants)
        able = [name for name, each in PLACES.items() if each.runs(use)]
        # What is made from sizes and constants alone is no work for a device.
        found[node.output] = able if node.output in data else [CPU]
    return found


def _thrifty(graph: Graph, chosen: Mapping[str, str], facts: Mapping[str, Fact]) -> dict[str, str]:
    """Only a layer is worth a copy. Anything else runs on the device if its data is there."""
    kept = {name for name, where in chosen.items() if where != CPU}
    for node in graph.nodes:
        if node.op not in LAYERS and kept.isdisjoint(node.inputs):
            kept.discard(node.output)
    wanted: set[str] = set()
    for node in reversed(graph.nodes):
        # On the way back to the CPU, nothing more is sent over, and nothing is merely moved.
        sends = any(name not in kept and _travels(graph, facts, name) for name in node.inputs)
        if node.op not in LAYERS and node.output not in wanted and (sends or node.op in _MOVES):
            kept.discard(node.output)
        if node.output in kept:
            wanted.update(node.inputs)
    return {name: where if name in kept else CPU for name, where in chosen.items()}


def _travels(graph: Graph, facts: Mapping[str, Fact], tensor: str) -> bool:
    """Kernels take constants and sizes from the host themselves."""
    return tensor not in graph.constants and facts[tensor].dtype == "float32"


def with_copies(graph: Graph, chosen: Mapping[str, str], facts: Mapping[str, Fact]) -> Graph:
    outputs = {port.name for port in graph.outputs}
    nodes: list[Node] = []
    copied: set[tuple[str, str]] = set()

    def name_at(tensor: str, where: str) -> str:
        """An output's own name goes to its copy on the CPU, where the caller reads it."""
        if where == (CPU if tensor in outputs else chosen.get(tensor, CPU)):
            return tensor
        name = f"{tensor}@{where}"
        while name in facts:
            name += "'"
        return name

    def brought(tensor: str, where: str) -> str:
        if not _travels(graph, facts, tensor):
            return tensor
        home = chosen.get(tensor, CPU)
        if where != home and (tensor, where) not in copied:
            copied.add((tensor, where))
            op = "IoCopy" if CPU in (home, where) else "Layout"
            nodes.append(Node(op, (name_at(tensor, home),), name_at(tensor, where), {"to": where}))
        return name_at(tensor, where)

    for node in graph.nodes:
        where = chosen[node.output]
        # Shape looks at no element, so its input stays where it is.
        source = chosen.get(node.inputs[0], CPU) if node.op == "Shape" else where
        inputs = tuple(brought(name, source) for name in node.inputs)
        nodes.append(replace(node, inputs=inputs, output=name_at(node.output, where), place=where))
        if node.output in outputs:
            brought(node.output, CPU)
    return replace(graph, nodes=tuple(nodes))
