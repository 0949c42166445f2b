"""A source model as its file has it, and how its operations become a graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..build import GraphBuilder
from ..deferred import Constant
from ..errors import ConversionError, about
from ..graph import Array, Graph, Port

T = TypeVar("T")

Slot = str | int
"""Which input of an operation: Paddle names them, ONNX counts them."""


@dataclass(frozen=True)
class Operation:
    type: str
    inputs: Mapping[Slot, tuple[str, ...]]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any]


@dataclass(frozen=True)
class Call:
    """One operation, as its rule sees it."""

    builder: GraphBuilder
    inputs: Mapping[Slot, tuple[str, ...]]
    """The builder's tensors in each slot that has any."""
    attributes: Mapping[str, Any]
    output_count: int
    opset: int

    def __getitem__(self, slot: Slot) -> str:
        return self.inputs[slot][0]

    @property
    def in_order(self) -> list[str]:
        return [self[slot] for slot in self.inputs]

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.attributes.get(attribute, default)

    def weight(self, slot: Slot) -> Constant:
        """A constant that may be too large to hold."""
        return _required(self.builder.fixed(self[slot]), slot)

    def constant(self, slot: Slot) -> Array:
        return _required(self.builder.value(self[slot]), slot)

    def optional(self, slot: Slot) -> list[Array]:
        """The constant in a slot, if any, to be spread into a list of operands."""
        return [self.constant(slot)] if slot in self.inputs else []

    def numbers(self, attribute: str, slot: Slot, default: Sequence[Any] = ()) -> list[Any]:
        """A setting that some versions of a format give as an attribute, others as an input."""
        if slot not in self.inputs:
            return list(np.ravel(self.get(attribute, default)).tolist())
        values = [self.builder.value(tensor) for tensor in self.inputs[slot]]
        if any(value is None for value in values):
            raise ConversionError(f"{attribute} must be constant")
        return [number for value in values for number in np.ravel(np.asarray(value)).tolist()]

    def choice(self, attribute: str, *supported: Any) -> Any:
        """An attribute with few supported values, the first of which is its default."""
        value = self.get(attribute, supported[0])
        if value not in supported:
            raise ConversionError(f"{attribute}={value!r} is not supported")
        return value


def _required(value: T | None, slot: Slot) -> T:
    if value is None:
        raise ConversionError(f"input {slot} must be a constant")
    return value


Rule = Callable[[Call], str | list[str]]
"""Adds the nodes for one operation, and returns its outputs."""


@dataclass(frozen=True, eq=False)
class SourceModel:
    path: Path
    format: str
    """`onnx`, `pdmodel` or `paddle-json`."""
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    """As the file declares them; `graph()` often knows more sizes."""
    operations: tuple[Operation, ...]
    open_weights: Callable[[], Mapping[str, Constant]]
    rules: Mapping[str, Rule]
    opset: int = 0

    @property
    def operators(self) -> tuple[str, ...]:
        """As the source spells them."""
        return tuple(sorted({operation.type for operation in self.operations}))

    @property
    def unsupported(self) -> tuple[str, ...]:
        return tuple(name for name in self.operators if name not in self.rules)

    def load_weights(self) -> dict[str, Array]:
        return {name: np.asarray(weight) for name, weight in self.open_weights().items()}

    def graph(self) -> Graph:
        """Before any pass. Raises `ConversionError`, with all that is in the way."""
        return self.deferred_graph().loaded()

    def deferred_graph(self) -> Graph:
        """As `graph`, with the large constants left in their files."""
        weights = self.open_weights()
        with about(self.path), np.errstate(all="ignore"):
            return self._lower(weights)

    def _lower(self, weights: Mapping[str, Constant]) -> Graph:
        builder = GraphBuilder()
        # None marks what a refused operation would have made. Its users are passed over, and the
        # others still tried, so that one attempt finds as many obstacles as it can.
        tensors: dict[str, str | None] = {
            port.name: builder.input(port.name, port.shape, port.dtype) for port in self.inputs
        }
        problems = {}
        if self.unsupported:
            problems[""] = f"unsupported operators: {', '.join(self.unsupported)}"

        def find(name: str) -> str | None:
            if name not in tensors:
                if name not in weights:
                    raise ConversionError(f"nothing makes the tensor '{name}'")
                tensors[name] = builder.constant(weights[name])
            return tensors[name]

        for operation in self.operations:
            builder.label = operation.outputs[0] if operation.outputs else ""
            made: Sequence[str] = ()
            try:
                made = self._apply(operation, builder, find)
            except ConversionError as error:
                place = f"{operation.type} '{builder.label}'"
                problems.setdefault(f"{operation.type} {error}", f"{place}: {error}")
            for index, name in enumerate(operation.outputs):
                if index < len(made) or not made:
                    tensors[name] = made[index] if made else None
        if problems:
            raise ConversionError("; ".join(problems.values()))
        if not self.outputs:
            raise ConversionError("the model has no outputs; export it for inference")
        return builder.finish({port.name: str(find(port.name)) for port in self.outputs})

    def _apply(
        self, operation: Operation, builder: GraphBuilder, find: Callable[[str], str | None]
    ) -> list[str]:
        found = {name: find(name) for names in operation.inputs.values() for name in names}
        if operation.type not in self.rules or None in found.values():
            return []
        inputs = {
            slot: tuple(str(found[name]) for name in names)
            for slot, names in operation.inputs.items()
            if names
        }
        call = Call(builder, inputs, operation.attributes, len(operation.outputs), self.opset)
        try:
            made = self.rules[operation.type](call)
        except ConversionError:
            raise
        except KeyError as error:
            raise ConversionError(f"it lacks its input or attribute {error}") from error
        except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
            # Rules take attributes as they should be; a damaged file can hold anything.
            raise ConversionError(f"it is malformed ({error})") from error
        return [made] if isinstance(made, str) else made
