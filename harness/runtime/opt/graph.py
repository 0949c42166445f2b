"""The one graph that the readers make, the passes rewrite and the writer stores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .deferred import Array as Array
from .deferred import Constant, mapped

Attribute = int | float | str | tuple[int, ...] | tuple[float, ...]
Shape = tuple[int | None, ...]
"""A size for each axis; None where it is known only at run time."""

CPU = "cpu"


def spell(shape: Shape) -> str:
    return "[" + ", ".join("?" if size is None else str(size) for size in shape) + "]"


@dataclass(frozen=True)
class Port:
    """An input or an output of a graph."""

    name: str
    dtype: str
    """`float32` or `int64`: the only two types that a graph computes with."""
    shape: Shape

    def __str__(self) -> str:
        return f"'{self.name}' {self.dtype}{spell(self.shape)}"


@dataclass(frozen=True)
class Node:
    """One use of a row of `operators.OPERATORS`, with every attribute of that row present."""

    op: str
    inputs: tuple[str, ...]
    """Optional inputs come last, and are left off."""
    output: str
    attributes: Mapping[str, Any] = field(default_factory=dict)
    place: str = CPU
    """A row of `places.PLACES`. Passes run before any node has left the CPU."""


@dataclass(frozen=True, eq=False)
class Scales:
    """What one step of a quantised constant is worth, at each position along an axis."""

    axis: int
    steps: Array


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in running order. Each name is set once: by an input, a constant or a node."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    """Each is the output of a node of its own, never an input or a constant."""
    nodes: tuple[Node, ...]
    constants: Mapping[str, Constant]
    scales: Mapping[str, Scales] = field(default_factory=dict)
    """For each constant that is stored as int8 or int16. Passes run before there are any."""

    def expanded(self) -> Graph:
        """With quantised constants as the float32 that a runtime computes with."""
        constants = dict(self.constants)
        for name, scales in self.scales.items():
            trailing = [1] * (constants[name].ndim - 1 - scales.axis)
            constants[name] = mapped(
                np.multiply, constants[name], scales.steps.reshape(-1, *trailing)
            )
        return Graph(self.inputs, self.outputs, self.nodes, constants)

    def loaded(self) -> Graph:
        """With every constant in memory."""
        return replace(self, constants={k: np.asarray(v) for k, v in self.constants.items()})

    @property
    def operators(self) -> tuple[str, ...]:
        """What a runtime must know to run this graph, fused activations included."""
        fused = {node.attributes.get("activation", "") for node in self.nodes} - {""}
        return tuple(sorted({node.op for node in self.nodes} | fused))

    def pruned(self) -> Graph:
        """Without the nodes and constants that no output depends on."""
        needed = {port.name for port in self.outputs}
        for node in reversed(self.nodes):
            if node.output in needed:
                needed.update(node.inputs)
        nodes = tuple(node for node in self.nodes if node.output in needed)
        constants = {name: value for name, value in self.constants.items() if name in needed}
        scales = {name: value for name, value in self.scales.items() if name in needed}
        return Graph(self.inputs, self.outputs, nodes, constants, scales)
