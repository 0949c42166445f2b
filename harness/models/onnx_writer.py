"""An in-tree graph, before any pass, as an ONNX model that other runtimes can load."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from harness.runtime.opt.graph import Graph, Node, Port

_OPSET, _IR_VERSION = 17, 8
_RENAMED = {"LayerNorm": "LayerNormalization", "kernel": "kernel_shape"}


def to_onnx(graph: Graph) -> onnx.ModelProto:
    writer = _Writer()
    for name, value in graph.constants.items():
        writer.constants.append(numpy_helper.from_array(np.asarray(value), name))
    for node in graph.nodes:
        _FORMS.get(node.op, _alike)(writer, node)
        writer.nodes[-1].output[0] = node.output
    ports = [[*map(_port, side)] for side in (graph.inputs, graph.outputs)]
    body = helper.make_graph(writer.nodes, "graph", ports[0], ports[1], writer.constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(body, opset_imports=opsets, ir_version=_IR_VERSION)


def _port(port: Port) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(port.name, _type(port.dtype), port.shape)


def _type(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        output = f"{op}~{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def constant(self, value: ArrayLike, dtype: str = "float32") -> str:
        name = f"constant~{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name


def _alike(w: _Writer, node: Node) -> str:
    """For an operator that ONNX has too. The attributes that it lacks are set only by passes."""
    op = _RENAMED.get(node.op, node.op)
    known = onnx.defs.get_schema(op, _OPSET).attributes
    renamed = {_RENAMED.get(name, name): value for name, value in node.attributes.items()}
    attributes = {name: value for name, value in renamed.items() if name in known}
    if padding := attributes.pop("auto_pad", ""):
        attributes |= {"auto_pad": padding.upper(), "pads": None}
    return w.add(op, *node.inputs, **attributes)


def _matmul(w: _Writer, node: Node) -> str:
    y = w.add("MatMul", *node.inputs[:2])
    return w.add("Add", y, node.inputs[2]) if node.inputs[2:] else y


def _resize(w: _Writer, node: Node) -> str:
    x, *size = node.inputs
    how = node.attributes
    if size:
        sizes = ["", w.add("Concat", w.add("Shape", x, end=2), *size, axis=0)]
    else:
        sizes = [w.constant([1, 1, *how["scales"]])]
    rules = {"coordinate_transformation_mode": how["coordinates"], "nearest_mode": how["rounding"]}
    return w.add("Resize", x, "", *sizes, mode=how["mode"], **rules)


_FORMS: Mapping[str, Callable[[_Writer, Node], str]] = {
    "MatMul": _matmul,
    "Resize": _resize,
    "Clip": lambda w, n: w.add(
        "Clip", *n.inputs, w.constant(n.attributes["alpha"]), w.constant(n.attributes["beta"])
    ),
    "HardSwish": lambda w, n: w.add("Mul", *n.inputs, _alike(w, replace(n, op="HardSigmoid"))),
    "Swish": lambda w, n: w.add("Mul", *n.inputs, w.add("Sigmoid", *n.inputs)),
    "Slice": lambda w, n: w.add(
        "Slice", *n.inputs, *(w.constant([n.attributes[k]], "int64") for k in ("axis", "step"))
    ),
    "Cast": lambda w, n: w.add("Cast", *n.inputs, to=_type(n.attributes["to"])),
}
