"""Layers that write an ONNX graph, with only the operators that PP-OCR's own exports use."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from harness.models.builtin.recogniser import EPSILON

Dimensions = tuple[int | str, ...]

_OPSET, _IR_VERSION = 12, 7


class OnnxLayers:
    """`recogniser.Layers`, where a tensor is its name in the graph. The input is `x`."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def model(self, name: str, x: Dimensions, outputs: Mapping[str, Dimensions]) -> onnx.ModelProto:
        ports = [
            helper.make_tensor_value_info(port, onnx.TensorProto.FLOAT, shape)
            for port, shape in {"x": x, **outputs}.items()
        ]
        graph = helper.make_graph(self._nodes, name, ports[:1], ports[1:], self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        output = f"{op.lower()}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [output], output, **attributes))
        return output

    def constant(self, value: NDArray[Any], name: str = "") -> str:
        name = name or f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def weight(self, name: str, *shape: int) -> str:
        return self.constant(self._weights[name].reshape(shape), name)

    def conv_norm(
        self, name: str, x: str, shape: tuple[int, int, int], stride: tuple[int, int], groups: int
    ) -> str:
        out, _, size = shape
        window = {"kernel_shape": (size, size), "strides": stride, "pads": (size // 2,) * 4}
        x = self.node(
            "Conv", x, self.weight(f"{name}.weight", *shape, size), group=groups, **window
        )
        return self.batch_norm(name, x, out)

    def batch_norm(self, name: str, x: str, size: int) -> str:
        parts = [self.weight(f"{name}.{it}", size) for it in ("scale", "bias", "mean", "variance")]
        return self.node("BatchNormalization", x, *parts, epsilon=EPSILON)

    def linear(self, name: str, x: str, shape: tuple[int, int]) -> str:
        x = self.matmul(x, self.weight(f"{name}.weight", *shape))
        return self.add(x, self.weight(f"{name}.bias", shape[1]))

    def standardised(self, x: str, axes: tuple[int, ...]) -> tuple[str, str, str]:
        """`x` with mean 0 and variance 1 over `axes`, then the mean and variance that it had."""
        mean = self.node("ReduceMean", x, axes=axes)
        centred = self.node("Sub", x, mean)
        variance = self.node("ReduceMean", self.node("Pow", centred, self.number(2)), axes=axes)
        spread = self.node("Sqrt", self.add(variance, self.number(EPSILON)))
        return self.node("Div", centred, spread), mean, variance

    def layer_norm(self, name: str, x: str, size: int) -> str:
        x = self.node("Mul", self.standardised(x, (-1,))[0], self.weight(f"{name}.scale", size))
        return self.add(x, self.weight(f"{name}.bias", size))

    def hard_swish(self, x: str) -> str:
        gate = self.node("Clip", self.add(x, self.number(3)), self.number(0), self.number(6))
        return self.node("Div", self.node("Mul", x, gate), self.number(6))

    def swish(self, x: str) -> str:
        return self.node("Mul", x, self.node("Sigmoid", x))

    def softmax(self, x: str) -> str:
        return self.node("Softmax", x, axis=-1)

    def add(self, a: str, b: str) -> str:
        return self.node("Add", a, b)

    def scale(self, x: str, factor: float) -> str:
        return self.node("Mul", x, self.number(factor))

    def matmul(self, a: str, b: str) -> str:
        return self.node("MatMul", a, b)

    def average_pool(self, x: str, kernel: tuple[int, int]) -> str:
        return self.node("AveragePool", x, kernel_shape=kernel, strides=kernel)

    def transpose(self, x: str, order: tuple[int, ...]) -> str:
        return self.node("Transpose", x, perm=order)

    def reshape(self, x: str, shape: tuple[int, ...]) -> str:
        return self.node("Reshape", x, self.integers(*shape))
