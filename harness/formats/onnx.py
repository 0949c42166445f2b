"""An ONNX model, and the files that hold its external weights."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.cache import cached
from harness.core.digest import file_digest
from harness.core.errors import UsageError
from harness.formats.base import FileFormat, Role
from harness.formats.binary.cursor import protobuf_shortfall
from harness.formats.inspection import Inspection, Tensor, counted, precision_of

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto

_STANDARD = ("", "ai.onnx")
_FIELD_TAGS = b"\x12\x1a\x22\x28\x32\x3a\x42\x72"  # those that may follow the IR version
_ROUNDING_PAIR = ("QuantizeLinear", "DequantizeLinear")
_INTEGER_ARITHMETIC = re.compile(
    r"QLinear|QGemm|QAttention|(Dynamic)?Quantize|(Conv|MatMul)Integer"
)


class Onnx(FileFormat):
    name = "onnx"
    suffixes = (".onnx",)
    mark = rb"\x08[\x01-\x7f][%s]" % re.escape(_FIELD_TAGS)  # protobuf has no magic number
    role = Role.SOURCE

    def recognises(self, start: bytes, path: Path) -> bool:
        # Protobuf allows fields in any order, and one tag alone is too faint a mark.
        reordered = self.is_named_like(path) and bool(start) and start[0] in b"\x08" + _FIELD_TAGS
        return reordered or super().recognises(start, path)

    def companions(self, path: Path) -> list[Path]:
        def make(folder: Path) -> None:
            model = _parsed(path.read_bytes())
            (folder / "names.json").write_text(json.dumps(sorted(_ends(model) if model else ())))

        # Remembered, since loading the parser would slow every warm case.
        key = (file_digest(path), file_digest(Path(__file__)))
        names = json.loads((cached("formats", "onnx", key, make) / "names.json").read_bytes())
        return [path.parent / name for name in names]

    def joined(self, path: Path) -> Path:
        """External weights may lie in folders of their own, so they move into the model."""
        if not (companions := self.companions(path)):
            return path

        def make(folder: Path) -> None:
            import onnx

            try:
                onnx.save(onnx.load(path, format="protobuf"), folder / path.name, format="protobuf")
            except (ValueError, onnx.checker.ValidationError) as error:
                raise UsageError(f"cannot join {path} with its external weights: {error}") from None

        key = [file_digest(each) for each in (path, *companions)]
        return cached("models", path.stem, (path.name, key), make) / path.name

    def inspect(self, data: bytes, path: Path) -> Inspection:
        found = self.found(data)
        if missing := protobuf_shortfall(data):
            return found.truncated(missing, "the model")
        if (model := _parsed(data)) is None:
            return found.corrupt("it does not parse as ONNX")
        # Fields are written in order, and the opsets follow the graph.
        if not model.opset_import and (model.ir_version >= 3 or not model.HasField("graph")):
            return found.truncated(2, "the model")
        found = _described(found, model)
        for name, end in _ends(model).items():
            file = path.parent / name
            size = file.stat().st_size if file.is_file() else 0
            if size < end:
                return found.truncated(end - size, f"its external weights, {name}")
        return found


def _parsed(data: bytes) -> ModelProto | None:
    from google.protobuf.message import DecodeError
    from onnx import ModelProto

    try:
        return ModelProto.FromString(data)
    except DecodeError:
        return None


def _described(found: Inspection, model: ModelProto) -> Inspection:
    graph = model.graph
    opsets = (f"{each.domain or 'ai.onnx'} {each.version}" for each in model.opset_import)
    weights = [*graph.initializer, *(each.values for each in graph.sparse_initializer)]
    stored = {weight.name for weight in weights}
    found = found.but(
        converter_version=f"{model.producer_name} {model.producer_version}".strip() or None,
        format_version=model.ir_version,
        inputs=[_tensor(value) for value in graph.input if value.name not in stored],
        outputs=[_tensor(value) for value in graph.output],
        operators=counted(
            str(node.op_type) if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"
            for node in _nodes(model)
        ),
        details={"opsets": ", ".join(opsets)},
        metadata={str(each.key): str(each.value) for each in model.metadata_props},
    )
    return found.but(precision=_precision(model, found))


def _precision(model: ModelProto, found: Inspection) -> str:
    """A type counts by its use: a mask is no weight, and a constant that is cast is only stored."""
    constants = {name: _dtype(weight.data_type) for name, weight in _weights(model)}
    types = {each.dtype for each in (*found.inputs, *found.outputs)} & {"float16"}
    rounds = False
    for node in _nodes(model):
        taken = [constants.get(name, "") for name in node.input] or [""]
        if node.op_type == "Cast":
            types |= {_dtype(each.i) for each in node.attribute} & {"float16"}
        elif node.op_type == "MatMulNBits" or (node.op_type in _ROUNDING_PAIR and taken[0]):
            types.add(taken[0] if taken[0] == "int16" else "int8")
        else:
            types |= {*taken} & {"float16"}
            rounds |= bool(_INTEGER_ARITHMETIC.match(str(node.op_type)))
    return precision_of(types, integer_arithmetic=rounds)


def _nodes(model: ModelProto) -> Iterator[NodeProto]:
    """Every node, those of functions and of branches included."""
    nodes = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    for node in nodes:
        nodes += [inner for it in node.attribute for g in (it.g, *it.graphs) for inner in g.node]
        yield node


def _weights(model: ModelProto) -> Iterator[tuple[str, TensorProto]]:
    yield from ((weight.name, weight) for weight in model.graph.initializer)
    for node in _nodes(model):
        for attribute in node.attribute:
            if attribute.HasField("t") and node.output:
                yield node.output[0], attribute.t
            for branch in (attribute.g, *attribute.graphs):
                yield from ((weight.name, weight) for weight in branch.initializer)


def _ends(model: ModelProto) -> dict[str, int]:
    """How long each file of external weights must at least be."""
    ends: dict[str, int] = {}
    for _, weight in _weights(model):
        place = {entry.key: str(entry.value) for entry in weight.external_data}
        if weight.data_location == weight.EXTERNAL and (name := place.get("location")):
            sizes = (place.get("offset", "0"), place.get("length", "1"))
            ends[name] = max(sum(map(int, filter(str.isdecimal, sizes))), ends.get(name, 0))
    return ends


def _dtype(code: int) -> str:
    from onnx import helper

    known = code in helper.get_all_tensor_dtypes()
    return helper.tensor_dtype_to_np_dtype(code).name if known else "unknown"


def _tensor(value: ValueInfoProto) -> Tensor:
    tensor = value.type.tensor_type
    sizes = tuple(size.dim_value if size.dim_value > 0 else None for size in tensor.shape.dim)
    shape = sizes if tensor.HasField("shape") else None
    names = tuple(str(size.dim_param) for size in tensor.shape.dim)
    dtype = _dtype(tensor.elem_type)
    return Tensor(name=str(value.name), dtype=dtype, shape=shape, axis_names=names * any(names))
