"""An ONNX model, and the files that hold its external weights."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from harness.adapters.inspection.cursor import protobuf_shortfall
from harness.adapters.inspection.inspection import (
    FileFormat,
    Inspection,
    Tensor,
    counted,
    precision_of,
)

_STANDARD = ("", "ai.onnx")
_QUANTISING = {"QuantizeLinear", "DynamicQuantizeLinear", "ConvInteger", "MatMulInteger"}


def inspect(data: bytes, path: Path) -> Inspection:
    found = Inspection(format=FileFormat.ONNX, size=len(data))
    if missing := protobuf_shortfall(data):
        return found.truncated(missing, "the model")
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        return found.corrupt("it does not parse as ONNX")
    # Fields are written in order, and the opsets follow the graph.
    if not model.opset_import and (model.ir_version >= 3 or not model.HasField("graph")):
        return found.truncated(2, "the model")
    graph = model.graph
    weights = [*graph.initializer, *(a.t for node in graph.node for a in node.attribute)]
    stored = {weight.name for weight in graph.initializer}
    operators = counted(
        str(node.op_type) if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"
        for node in graph.node
    )
    opsets = (f"{each.domain or 'ai.onnx'} {each.version}" for each in model.opset_import)
    found = found.but(
        converter_version=f"{model.producer_name} {model.producer_version}".strip() or None,
        format_version=model.ir_version,
        precision=precision_of(
            (_dtype(weight.data_type) for weight in weights if len(weight.dims) > 1),
            integer_arithmetic=not _QUANTISING.isdisjoint(operators),
        ),
        inputs=[_tensor(value) for value in graph.input if value.name not in stored],
        outputs=[_tensor(value) for value in graph.output],
        operators=operators,
        details={"opsets": ", ".join(opsets)},
    )
    return _with_external(found, path, [w for w in weights if uses_external_data(w)])


def _with_external(found: Inspection, path: Path, weights: list[onnx.TensorProto]) -> Inspection:
    ends: dict[str, int] = {}
    for place in map(ExternalDataInfo, weights):
        end = (place.offset or 0) + (place.length or 1)
        ends[place.location] = max(end, ends.get(place.location, 0))
    for name, end in ends.items():
        file = path.parent / name
        size = file.stat().st_size if file.is_file() else 0
        if size < end:
            return found.truncated(end - size, f"its external weights, {name}")
    return found


def _dtype(code: int) -> str:
    known = code in onnx.helper.get_all_tensor_dtypes()
    return onnx.helper.tensor_dtype_to_np_dtype(code).name if known else "unknown"


def _tensor(value: onnx.ValueInfoProto) -> Tensor:
    tensor = value.type.tensor_type
    shape = tuple(size.dim_value if size.dim_value > 0 else None for size in tensor.shape.dim)
    return Tensor(name=str(value.name), dtype=_dtype(tensor.elem_type), shape=shape)
