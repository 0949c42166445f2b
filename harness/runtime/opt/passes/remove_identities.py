"""Drop the copies that name the outputs: their makers take the names instead."""

from dataclasses import replace

from ..graph import Graph


def remove_identities(graph: Graph) -> Graph:
    free = {node.output for node in graph.nodes} - {port.name for port in graph.outputs}
    names: dict[str, str] = {}
    kept = []
    for node in graph.nodes:
        if node.op == "Identity" and node.inputs[0] in free:
            free -= {node.inputs[0], node.output}
            names[node.inputs[0]] = node.output
        else:
            kept.append(node)
    nodes = tuple(
        replace(
            node,
            inputs=tuple(names.get(name, name) for name in node.inputs),
            output=names.get(node.output, node.output),
        )
        for node in kept
    )
    return replace(graph, nodes=nodes)
