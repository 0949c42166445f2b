"""Cutting an ONNX model."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import onnx
from onnx import helper

from harness.models.cutting.program import Cut, Program, Sizes, Step


class OnnxProgram(Program):
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = onnx.shape_inference.infer_shapes(model)
        graph = self._model.graph
        self._values = {it.name: it for it in (*graph.value_info, *graph.input, *graph.output)}
        weights = {tensor.name for tensor in graph.initializer}
        self.steps = [Step(it.op_type, (*_reads(it),), (*it.output,)) for it in graph.node]
        self.inputs = [value.name for value in graph.input if value.name not in weights]
        self.outputs = [value.name for value in graph.output]
        self.floats = {
            name
            for name, value in self._values.items()
            if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
        }

    def write(self, cut: Cut, shapes: Mapping[str, Sizes], folder: Path) -> None:
        def port(name: str) -> onnx.ValueInfoProto:
            if name in shapes:
                return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shapes[name])
            return self._values[name]

        whole = self._model.graph
        read = {name for index in cut.steps for name in self.steps[index].inputs}
        graph = helper.make_graph(
            [whole.node[index] for index in cut.steps],
            whole.name,
            [*map(port, cut.inputs)],
            [*map(port, cut.outputs)],
            [tensor for tensor in whole.initializer if tensor.name in read],
        )
        model = helper.make_model(
            graph,
            opset_imports=self._model.opset_import,
            functions=self._model.functions,
            ir_version=max(4, self._model.ir_version),  # before it, weights were inputs too
        )
        onnx.save(model, folder / "model.onnx")


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    """With what the bodies of a branch or a loop take from around them."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)
