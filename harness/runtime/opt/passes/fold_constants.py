"""Work out now what does not depend on the inputs, the arithmetic on fixed sizes included."""

from dataclasses import replace

from ..build import widened
from ..deferred import Constant
from ..folding import folded
from ..graph import Graph
from ..shapes import infer


def fold_constants(graph: Graph) -> Graph:
    facts, constants, nodes = infer(graph), dict(graph.constants), []
    outputs = {port.name for port in graph.outputs}
    for node in graph.nodes:
        value: Constant | None = facts[node.output].value
        if all(name in constants for name in node.inputs):
            value = folded(
                node, [constants[name] for name in node.inputs], facts[node.output].shape
            )
        if value is None or node.output in outputs:
            nodes.append(node)
        else:
            constants[node.output] = widened(value)
    return replace(graph, nodes=tuple(nodes), constants=constants).pruned()
