"""Builds a graph node by node, checking each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .deferred import Constant, Deferred, cast
from .errors import ConversionError
from .folding import folded
from .graph import Array, Attribute, Graph, Node, Port, Shape, spell
from .operators import OPERATORS
from .shapes import Fact, infer_node

Operand = str | ArrayLike
"""The name of a tensor, or a value that becomes a constant."""

_LARGEST_SETTING = 2**22


class GraphBuilder:
    """
    >>> builder = GraphBuilder()
    >>> x = builder.input("x", (1, 3, None, None))
    >>> y = builder.add("Conv", x, np.ones((8, 3, 3, 3)), strides=(2, 2))
    >>> builder.finish(builder.add("Relu", y)).outputs
    (Port(name='y', dtype='float32', shape=(1, 8, None, None)),)
    """

    def __init__(self) -> None:
        self.label = ""
        """What new tensors are named after, so that they can be traced to the source model."""
        self._inputs: list[Port] = []
        self._nodes: dict[str, Node] = {}
        self._constants: dict[str, Constant] = {}
        self._facts: dict[str, Fact] = {}
        self._folded: dict[str, Constant | None] = {}
        self._given_dtypes: dict[str, str] = {}

    def input(self, name: str, shape: Sequence[int | None], dtype: str = "float32") -> str:
        if dtype not in ("float32", "int64"):
            raise ConversionError(
                f"input '{name}' is {dtype}; only float32 and int64 are supported"
            )
        self._inputs.append(Port(name, dtype, tuple(shape)))
        self._facts[name] = Fact(dtype, tuple(shape))
        return name

    def constant(self, value: ArrayLike) -> str:
        name = self._name("constant")
        given = value if isinstance(value, Deferred) else np.asarray(value)
        self._given_dtypes[name] = given.dtype.name
        self._constants[name] = widened(given)
        self._facts[name] = Fact.of(self._constants[name])
        return name

    def add(self, op: str, *operands: Operand, **attributes: Any) -> str:
        """Append a node and return its output. Attributes left out take their defaults."""
        inputs = tuple(x if isinstance(x, str) else self.constant(x) for x in operands)
        return self._append(make_node(op, inputs, self._name(op), **attributes))

    def shape(self, tensor: str) -> Shape:
        return self._facts[tensor].shape

    def dtype(self, tensor: str) -> str:
        return self._facts[tensor].dtype

    def given_dtype(self, tensor: str) -> str:
        """Of a constant before it was widened."""
        return self._given_dtypes.get(tensor, self.dtype(tensor))

    def fixed(self, tensor: str) -> Constant | None:
        """The tensor's value, if it is the same for all inputs."""
        if tensor in self._constants:
            return self._constants[tensor]
        return self._folded.get(tensor, self._facts[tensor].value)

    def value(self, tensor: str) -> Array | None:
        """As `fixed`, in memory: for settings and parameters, not for weights."""
        if (value := self.fixed(tensor)) is None:
            return None
        if value.size > _LARGEST_SETTING:
            raise ConversionError(f"{spell(value.shape)} is too large for a setting")
        return np.asarray(value)

    def finish(self, outputs: str | Mapping[str, str]) -> Graph:
        """The graph of `outputs`: tensors by the names to give them, or one, to be named `y`."""
        named = {"y": outputs} if isinstance(outputs, str) else outputs
        for name, tensor in named.items():
            if name in self._facts:
                raise ConversionError(f"'{name}' is both an input and an output")
            self._append(Node("Identity", (tensor,), name))
        ports = tuple(Port(name, self.dtype(name), self.shape(name)) for name in named)
        nodes = tuple(self._nodes.values())
        return Graph(tuple(self._inputs), ports, nodes, self._constants).pruned()

    def _append(self, node: Node) -> str:
        self._facts[node.output] = infer_node(node, [self._facts[name] for name in node.inputs])
        self._nodes[node.output] = node
        inputs = [value for name in node.inputs if (value := self.fixed(name)) is not None]
        if len(inputs) == len(node.inputs):
            self._folded[node.output] = folded(node, inputs, self.shape(node.output))
        return node.output

    def _name(self, kind: str) -> str:
        return f"{self.label or kind}#{len(self._facts)}"


def widened(value: Constant) -> Constant:
    """Floats become float32, and integers int64."""
    if value.dtype.kind not in "fiub":
        raise ConversionError(f"constants of type {value.dtype} are not supported")
    value = cast(value, np.float32 if value.dtype.kind == "f" else np.int64)
    return value if isinstance(value, Deferred) else np.asarray(value, order="C")


def make_node(op: str, inputs: Sequence[str], output: str, **attributes: Any) -> Node:
    """A node with all of its operator's attributes, each of the declared type."""
    defaults = OPERATORS[op].attributes
    typed = {name: _like(defaults[name], value) for name, value in attributes.items()}
    return Node(op, tuple(inputs), output, {**defaults, **typed})


def _like(default: Attribute, value: Any) -> Any:
    if isinstance(default, tuple):
        return tuple(_like(default[0] if default else 0, element) for element in value)
    if isinstance(default, float):
        with np.errstate(over="ignore"):
            return float(np.float32(value))  # As the file will hold it.
    if isinstance(default, int) and abs(int(value)) >= 2**31:
        raise ConversionError(f"the attribute value {value} is out of range")
    return type(default)(value)
