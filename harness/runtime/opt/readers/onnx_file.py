"""Reads an ONNX file."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from ..deferred import Constant
from ..errors import ConversionError, MissingFileError, about
from ..graph import Port
from .onnx_rules import RULES
from .onnx_skeleton import IN_PLACE, skeleton
from .program import Operation, SourceModel
from .weight_file import WeightFile

_OLDEST_OPSET = 7  # Before it, broadcasting had rules of its own.
_STANDARD = ("", "ai.onnx")
_DAMAGE = (
    DecodeError,
    EOFError,
    KeyError,
    OSError,
    TypeError,
    ValueError,
    onnx.checker.ValidationError,
)


def read_onnx(path: Path) -> SourceModel:
    with _blaming(path, "not a whole ONNX model"):
        model = onnx.ModelProto.FromString(skeleton(path))
        inlined = onnx.inliner.inline_local_functions(model) if model.functions else model
        return _source(path, inlined)


@contextmanager
def _blaming(path: Path, complaint: str) -> Iterator[None]:
    try:
        with about(path):
            yield
    except ConversionError:
        raise
    except _DAMAGE as error:
        raise ConversionError(f"{path}: {complaint} ({error})") from error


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

    def open_weights() -> dict[str, Constant]:
        with _blaming(path, "its weights cannot be read"):
            return {name: _constant(path, tensor) for name, tensor in stored.items()}

    return SourceModel(
        path=path,
        format="onnx",
        inputs=tuple(map(_port, inputs)),
        outputs=tuple(map(_port, graph.output)),
        operations=tuple(_operation(path, node) for node in graph.node),
        open_weights=open_weights,
        rules=RULES,
        opset=opset,
    )


def _constant(path: Path, tensor: onnx.TensorProto) -> Constant:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    if IN_PLACE in entries:
        file, offset = WeightFile.at(path), entries[IN_PLACE]
    elif tensor.data_location == onnx.TensorProto.EXTERNAL:
        file, offset = _external(path, entries["location"]), entries.get("offset", "0")
    else:
        return onnx.numpy_helper.to_array(tensor)
    dtype, shape = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type), tuple(tensor.dims)
    if dtype.kind not in "fiub":
        raise ValueError(f"'{tensor.name}' is {dtype}, which is not supported")
    size = math.prod(shape) * dtype.itemsize
    if int(entries.get("length", size)) != size:
        raise ValueError(f"'{tensor.name}' has {entries['length']} bytes, where {size} are needed")
    return file.tensor(int(offset), dtype, shape)


def _external(model: Path, location: str) -> WeightFile:
    path = model.parent / location
    # Or a model could have any file copied into the result. A hub's cache links both elsewhere.
    folders = model.parent.resolve(), model.resolve().parent
    if not any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in folders):
        raise ValueError(f"{location} is outside the model's folder")
    if not path.is_file():
        raise MissingFileError(f"it keeps its weights in {path}; put that file there")
    return WeightFile.at(path)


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
        return _constant(path, value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value
