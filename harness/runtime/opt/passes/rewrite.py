"""What the passes share: a sweep that offers each node for replacement."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..build import make_node, widened
from ..deferred import Constant
from ..graph import Graph, Node
from ..shapes import Fact, infer, infer_node


class Rewriter:
    """The graph as rewritten so far."""

    def __init__(self, graph: Graph) -> None:
        self.constants = dict(graph.constants)
        self.facts = infer(graph)
        self.outputs = {port.name for port in graph.outputs}
        self.nodes: dict[str, Node] = {}
        self._uses = Counter(name for node in graph.nodes for name in node.inputs)
        self._uses.update(self.outputs)

    def made_by(self, tensor: str, *ops: str) -> Node | None:
        node = self.nodes.get(tensor)
        return node if node and node.op in ops else None

    def only_for_us(self, tensor: str, *ops: str) -> Node | None:
        """As `made_by`, if nothing else uses the tensor, so that its maker may be absorbed."""
        return self.made_by(tensor, *ops) if self._uses[tensor] == 1 else None

    def with_constant(self, node: Node | None) -> tuple[str, Constant] | None:
        """The parts of `x op constant`, or of `constant op x` where that is the same."""
        if node is None:
            return None
        for x, other in both_ways(node) if node.op in ("Add", "Mul") else [node.inputs]:
            if other in self.constants:
                return x, self.constants[other]
        return None

    def with_scalar(self, node: Node | None) -> tuple[str, float] | None:
        """As `with_constant`, for one float that adds no axes."""
        if found := self.with_constant(node):
            x, value = found
            fits = value.size == 1 and value.ndim <= len(self.facts[x].shape)
            if fits and value.dtype == np.float32:
                return x, float(np.asarray(value).item())
        return None

    def constant(self, value: Constant, like: str) -> str:
        """Add a constant, named after a tensor."""
        name = self._name(like)
        self.constants[name] = widened(value)
        self.facts[name] = Fact.of(self.constants[name])
        return name

    def insert(self, node: Node, like: str) -> str:
        """Add a node before the one on offer, named after a tensor."""
        node = replace(node, output=self._name(like))
        self.facts[node.output] = infer_node(node, [self.facts[name] for name in node.inputs])
        self.nodes[node.output] = node
        self._uses.update(node.inputs)
        return node.output

    def put(self, old: Node, new: Node) -> None:
        self.nodes[old.output] = replace(new, output=old.output)
        if new is not old:
            self._uses.update(new.inputs)
            self._release(old)

    def _name(self, like: str) -> str:
        name = f"{like.partition('#')[0]}#c{len(self.facts)}"
        while name in self.facts:
            name += "'"
        return name

    def _release(self, node: Node) -> None:
        used = list(node.inputs)
        for name in used:  # It grows by the inputs of the nodes that fall away.
            self._uses[name] -= 1
            if not self._uses[name]:
                self.constants.pop(name, None)
                if name in self.nodes:
                    used += self.nodes.pop(name).inputs


def rewrite(graph: Graph, rule: Callable[[Rewriter, Node], Node | None]) -> Graph:
    """Where `rule` returns a node, that takes the place and the output of the one offered."""
    sweep = Rewriter(graph)
    for node in graph.nodes:
        sweep.put(node, rule(sweep, node) or node)
    return replace(graph, nodes=tuple(sweep.nodes.values()), constants=sweep.constants)


def new(op: str, *inputs: str, **attributes: Any) -> Node:
    return make_node(op, inputs, "", **attributes)


def changed(node: Node, *inputs: str, **attributes: Any) -> Node:
    return new(node.op, *(inputs or node.inputs), **{**node.attributes, **attributes})


def both_ways(node: Node) -> list[tuple[str, ...]]:
    return [node.inputs, node.inputs[::-1]]


def is_linear(layer: Node) -> bool:
    """Whether the layer ends with its bias, so that a scale or a sum may be moved into it."""
    return len(layer.inputs) <= 3 and can_activate(layer)


def can_activate(layer: Node) -> bool:
    a = layer.attributes
    return (a["activation"], a["post_scale"], a["post_shift"]) == ("", 1, 0)
