"""Export a built-in model with real paddlepaddle, in that framework's own environment.

python export_paddle.py NAME WEIGHTS.npz FOLDER
"""

from __future__ import annotations

import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.nn import functional

Tensor = Any

# The harness is not installed here, so the architecture is loaded as a plain file.
_RECOGNISER = runpy.run_path(str(Path(__file__).with_name("recogniser.py")))
_EPSILON = _RECOGNISER["EPSILON"]


class PaddleLayers:
    """`recogniser.Layers` in Paddle's static graph."""

    def __init__(self, weights: Any) -> None:
        self._weights = weights

    def _parameters(self, layer: str, *parts: str) -> list[Tensor]:
        values = {f"{layer}.{part}": self._weights[f"{layer}.{part}"] for part in parts}
        assign = paddle.nn.initializer.Assign
        return [
            paddle.create_parameter(value.shape, "float32", name, default_initializer=assign(value))
            for name, value in values.items()
        ]

    def conv_norm(
        self, name: str, x: Tensor, shape: tuple[int, int, int], stride: Any, groups: int
    ) -> Tensor:
        kernel, *norm = self._parameters(name, "weight", "mean", "variance", "scale", "bias")
        x = functional.conv2d(x, kernel, stride=stride, padding=shape[2] // 2, groups=groups)
        return functional.batch_norm(x, *norm, epsilon=_EPSILON)

    def linear(self, name: str, x: Tensor, shape: tuple[int, int]) -> Tensor:
        return functional.linear(x, *self._parameters(name, "weight", "bias"))

    def layer_norm(self, name: str, x: Tensor, size: int) -> Tensor:
        scale, bias = self._parameters(name, "scale", "bias")
        return functional.layer_norm(x, size, weight=scale, bias=bias, epsilon=_EPSILON)

    def swish(self, x: Tensor) -> Tensor:
        # Paddle-Lite before 2.13 aborts on the swish of Paddle 2.6, which has lost its `beta`.
        return paddle.multiply(x, functional.sigmoid(x))

    hard_swish = staticmethod(functional.hardswish)
    softmax = staticmethod(functional.softmax)
    average_pool = staticmethod(functional.avg_pool2d)
    add = staticmethod(paddle.add)
    scale = staticmethod(paddle.scale)
    matmul = staticmethod(paddle.matmul)
    transpose = staticmethod(paddle.transpose)
    reshape = staticmethod(paddle.reshape)


def ocr_rec(weights: Any, stem: str) -> None:
    paddle.enable_static()
    x = paddle.static.data("x", [None, 3, 48, None])
    y = _RECOGNISER["ocr_rec"](PaddleLayers(weights), x)
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    paddle.static.save_inference_model(stem, [x], [y], executor)


def shufflenet_v2(weights: Any, stem: str) -> None:
    """Paddle's own definition of the network, with the weights of the ONNX form."""
    network = paddle.vision.models.shufflenet_v2_x1_0()
    for parameter, value in zip(network.state_dict().values(), weights.values(), strict=True):
        parameter.set_value(value.reshape(parameter.shape))
    network.eval()
    paddle.jit.save(network, stem, [paddle.static.InputSpec([1, 3, 224, 224], name="x")])


if __name__ == "__main__":
    name, weights_file, folder = sys.argv[1:]
    export = {"ocr_rec": ocr_rec, "shufflenet_v2": shufflenet_v2}[name]
    export(np.load(weights_file), str(Path(folder, name)))
