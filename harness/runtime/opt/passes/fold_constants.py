"""Work out now what does not depend on the inputs, the arithmetic on fixed sizes included."""

from dataclasses import replace

import numpy as np

from ..graph import Graph
from ..reference import evaluate
from ..shapes import infer


def fold_constants(graph: Graph) -> Graph:
    facts, constants, nodes = infer(graph), dict(graph.constants), []
    outputs = {port.name for port in graph.outputs}
    for node in graph.nodes:
        value = facts[node.output].value
        if all(name in constants for name in node.inputs):
            value = evaluate(node, [constants[name] for name in node.inputs])
        if value is None or node.output in outputs:
            nodes.append(node)
        else:
            constants[node.output] = np.asarray(value, order="C")
    return replace(graph, nodes=tuple(nodes), constants=constants).pruned()
