"""Reads an ONNX file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from ..errors import ConversionError
from ..graph import Array, Port
from .onnx_rules import RULES
from .program import Operation, SourceModel

_OLDEST_OPSET = 7  # Before it, broadcasting had rules of its own.
_STANDARD = ("", "ai.onnx")
_DAMAGE = (DecodeError, KeyError, OSError, TypeError, ValueError, onnx.checker.ValidationError)


def read_onnx(path: Path) -> SourceModel:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        return _source(
            path, onnx.inliner.inline_local_functions(model) if model.functions else model
        )
    except ConversionError as error:
        raise ConversionError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise ConversionError(f"{path}: not a whole ONNX model ({error})") from error


def _source(path: Path, model: onnx.ModelProto) -> SourceModel:
    graph = model.graph
    opset = max((o.version for o in model.opset_import if o.domain in _STANDARD), default=0)
    if not graph.output or not opset:
        raise ValueError("it has no outputs or no opset")
    if opset < _OLDEST_OPSET:
        raise ConversionError(f"opset {opset} is too old; export with {_OLDEST_OPSET} or later")
    stored = {tensor.name: tensor for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    for value in inputs:
        if not value.type.tensor_type.HasField("shape"):
            raise ConversionError(f"input '{value.name}' must be a tensor with a declared shape")

    def load_weights() -> dict[str, Array]:
        try:
            return {name: _array(path, tensor) for name, tensor in stored.items()}
        except _DAMAGE as error:
            raise ConversionError(f"{path}: its weights cannot be read ({error})") from error

    return SourceModel(
        path=path,
        format="onnx",
        inputs=tuple(map(_port, inputs)),
        outputs=tuple(map(_port, graph.output)),
        operations=tuple(_operation(path, node) for node in graph.node),
        load_weights=load_weights,
        rules=RULES,
        opset=opset,
    )


def _array(path: Path, tensor: onnx.TensorProto) -> Array:
    return onnx.numpy_helper.to_array(tensor, str(path.parent))


def _type_name(code: int) -> str:
    return onnx.helper.tensor_dtype_to_np_dtype(code).name if code else "unknown"


def _port(value: onnx.ValueInfoProto) -> Port:
    tensor = value.type.tensor_type
    shape = tuple(size.dim_value if size.dim_value > 0 else None for size in tensor.shape.dim)
    return Port(str(value.name), _type_name(tensor.elem_type), shape)


def _operation(path: Path, node: onnx.NodeProto) -> Operation:
    return Operation(
        type=str(node.op_type) if node.domain in _STANDARD else f"{node.domain}.{node.op_type}",
        inputs={index: (str(name),) for index, name in enumerate(node.input) if name},
        outputs=tuple(map(str, node.output)),
        attributes={attribute.name: _attribute(path, attribute) for attribute in node.attribute},
    )


def _attribute(path: Path, attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.name in ("to", "output_dtype"):
        return _type_name(value)
    if isinstance(value, onnx.TensorProto):
        return _array(path, value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value
