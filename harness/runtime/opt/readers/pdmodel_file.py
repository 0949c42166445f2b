"""Reads the `.pdmodel` program of Paddle 1 and 2."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from ..errors import ConversionError
from ..graph import Port
from .paddle_messages import DTYPES, Program
from .paddle_rules import RULES
from .paddle_weights import open_weights
from .program import Operation, Slot, SourceModel

# An operation's other outputs serve training.
_RESULT_SLOTS = ("Out", "Output", "Y")


def read_pdmodel(path: Path, weights: Path) -> SourceModel:
    try:
        block = Program.FromString(path.read_bytes()).blocks[0]
        ports = {v.name: _port(v) for v in block.variables if v.type.HasField("dense")}
        operations = [_operation(operation, ports) for operation in block.operations]
        inputs = [ports[op.outputs[0]] for op in _in_order(operations, "feed")]
        outputs = [ports[op.inputs["X"][0]] for op in _in_order(operations, "fetch")]
    except (DecodeError, LookupError, TypeError, ValueError) as error:
        raise ConversionError(f"{path}: not a whole Paddle model ({error})") from error
    stored = [ports[v.name] for v in block.variables if v.persistable and v.name in ports]
    return SourceModel(
        path=path,
        format="pdmodel",
        inputs=tuple(inputs),
        outputs=tuple(outputs),
        operations=tuple(op for op in operations if op.type not in ("feed", "fetch")),
        open_weights=lambda: open_weights(weights, stored),
        rules=RULES,
    )


def _in_order(operations: list[Operation], kind: str) -> list[Operation]:
    chosen = [operation for operation in operations if operation.type == kind]
    return sorted(chosen, key=lambda operation: operation.attributes["col"])


def _port(variable: Any) -> Port:
    tensor = variable.type.dense.tensor
    shape = tuple(size if size >= 0 else None for size in tensor.sizes)
    return Port(str(variable.name), DTYPES.get(tensor.dtype, "unknown"), shape)


def _operation(operation: Any, ports: dict[Any, Port]) -> Operation:
    inputs: dict[Slot, tuple[str, ...]] = {
        slot.name: tuple(map(str, slot.tensors)) for slot in operation.inputs
    }
    results = [slot for slot in operation.outputs if slot.name in _RESULT_SLOTS]
    outputs = tuple(str(name) for slot in results or operation.outputs for name in slot.tensors)
    attributes = {}
    for attribute in operation.attributes:
        if attribute.variable or attribute.variables:  # A tensor stands in for the attribute.
            inputs[attribute.name] = tuple(attribute.variables or [attribute.variable])
        else:
            attributes[attribute.name] = _value(attribute)
    for name in ("dtype", "out_dtype"):
        if attributes.get(name) in list(DTYPES):
            attributes[name] = DTYPES[attributes[name]]
    # Before 2.5 Paddle had no tensors of rank 0, and only the declaration tells which it meant.
    attributes["keep_one_axis"] = any(name in ports and ports[name].shape for name in outputs)
    return Operation(str(operation.type), inputs, outputs, attributes)


def _value(message: Any) -> Any:
    """The one field that is set; none is for an empty list."""
    for field, value in message.ListFields():
        if field.name == "scalar":
            return _value(value)
        if field.name == "scalars":
            return [_value(scalar) for scalar in value]
        if field.name != "name":
            return value if isinstance(value, int | float | str) else list(value)
    return []
