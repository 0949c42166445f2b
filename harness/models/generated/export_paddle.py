"""Export a generated graph with real paddlepaddle, in that framework's own environment.

GENERATED=FOLDER_WITH_GRAPH python export_paddle.py FOLDER
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.nn import functional

Tensor = Any


def _window(a: dict[str, Any]) -> dict[str, Any]:
    top, left, bottom, right = a["pads"]
    return {"stride": a["strides"], "padding": [top, bottom, left, right]}


def _filters(a: dict[str, Any]) -> dict[str, Any]:
    return {**_window(a), "dilation": a["dilations"], "groups": a["group"]}


def _pooling(a: dict[str, Any]) -> dict[str, Any]:
    return {**_window(a), "kernel_size": a["kernel"], "ceil_mode": bool(a["ceil_mode"])}


# Each takes the node's attributes, then its inputs.
FORMS: dict[str, Any] = {
    "Conv": lambda a, *x: functional.conv2d(*x, **_filters(a)),
    "ConvTranspose": lambda a, *x: functional.conv2d_transpose(*x, **_filters(a)),
    "MaxPool": lambda a, x: functional.max_pool2d(x, **_pooling(a)),
    "AveragePool": lambda a, x: functional.avg_pool2d(
        x, exclusive=not a["count_include_pad"], **_pooling(a)
    ),
    "ReduceMean": lambda a, x: paddle.mean(x, a["axes"], keepdim=True),
    "Resize": lambda a, x: functional.interpolate(
        x, scale_factor=a["scales"], mode=a["mode"].replace("linear", "bilinear")
    ),
    "MatMul": lambda a, *x: paddle.matmul(*x),
    "Softmax": lambda a, x: functional.softmax(x, a["axis"]),
    "LayerNorm": lambda a, x, scale, bias: functional.layer_norm(x, scale.shape, scale, bias),
    "Add": lambda a, *x: paddle.add(*x),
    "Sub": lambda a, *x: paddle.subtract(*x),
    "Mul": lambda a, *x: paddle.multiply(*x),
    "Div": lambda a, *x: paddle.divide(*x),
    "Relu": lambda a, x: functional.relu(x),
    "Clip": lambda a, x: paddle.clip(x, a["alpha"], a["beta"]),
    "LeakyRelu": lambda a, x: functional.leaky_relu(x, a["alpha"]),
    "Sigmoid": lambda a, x: functional.sigmoid(x),
    "HardSigmoid": lambda a, x: functional.hardsigmoid(x, a["alpha"], a["beta"]),
    "HardSwish": lambda a, x: functional.hardswish(x),
    "Swish": lambda a, x: functional.swish(x),
    "Tanh": lambda a, x: paddle.tanh(x),
    "Concat": lambda a, *x: paddle.concat(x, a["axis"]),
    "Slice": lambda a, x, start, end: paddle.strided_slice(x, [a["axis"]], start, end, [a["step"]]),
    "Transpose": lambda a, x: paddle.transpose(x, a["perm"]),
    "Reshape": lambda a, x, shape: paddle.reshape(x, shape),
    "Identity": lambda a, x: x,
}


def _constant(value: Any) -> Tensor:
    if value.dtype.kind != "f":
        return value.tolist()
    value = np.atleast_1d(value)
    initial = paddle.nn.initializer.Assign(value)
    return paddle.create_parameter(value.shape, "float32", default_initializer=initial)


def export(source: Path, folder: Path) -> None:
    graph = json.loads((source / "graph.json").read_bytes())
    paddle.enable_static()
    tensors = {name: _constant(value) for name, value in np.load(source / "constants.npz").items()}
    tensors["x"] = paddle.static.data("x", graph["shape"])
    for node in graph["nodes"]:
        inputs = [tensors[name] for name in node["inputs"]]
        tensors[node["output"]] = FORMS[node["op"]](node["attributes"], *inputs)
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    stem = str(folder / "model")
    paddle.static.save_inference_model(stem, [tensors["x"]], [tensors["y"]], executor)
    Path(f"{stem}.pdiparams").touch()  # Paddle writes none for a graph without weights


if __name__ == "__main__":
    export(Path(os.environ["GENERATED"]), Path(sys.argv[1]))
