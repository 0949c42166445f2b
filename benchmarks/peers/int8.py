"""The peers in full INT8 on one thread, each quantised by its own tool from the given samples."""

import importlib
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from benchmarks.bench_peers import OPENVINO
from harness.core.environments import python_environment

NNCF = "nncf==3.4.0"
PER_CHANNEL_OPSET = 13

Run = Callable[[np.ndarray], np.ndarray]


def onnxruntime_int8(source: Path, samples: list[np.ndarray], folder: Path) -> Run:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        left = ({"x": x} for x in samples)

        def get_next(self):
            return next(self.left, None)

    model = onnx.load(source)
    opset = max(PER_CHANNEL_OPSET, model.opset_import[0].version)
    model = onnx.version_converter.convert_version(model, opset)
    for axis, size in zip(
        model.graph.input[0].type.tensor_type.shape.dim, samples[0].shape, strict=True
    ):
        axis.dim_value = size
    # Its quantiser wants constants and batch norms folded first.
    folding = onnxruntime.SessionOptions()
    folding.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    folding.optimized_model_filepath, folding.log_severity_level = str(folder / "folded.onnx"), 3
    onnxruntime.InferenceSession(model.SerializeToString(), folding)
    logging.getLogger().setLevel(logging.ERROR)  # it warns of each tensor that it leaves alone
    quantization.quantize_static(
        folder / "folded.onnx",
        folder / "int8.onnx",
        Samples(),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        reduce_range=True,  # or its products saturate without VNNI; the speed is the same
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "int8.onnx", options)
    return lambda x: session.run(None, {"x": x})[0]


def openvino_int8(source: Path, samples: list[np.ndarray], folder: Path) -> Run:
    np.save(folder / "samples.npy", samples)
    script = Path(__file__).with_name("quantise_openvino.py")
    python = python_environment([NNCF, OPENVINO]).python
    command = [python, "-I", script, source, folder / "samples.npy", folder / "int8.xml"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    packages = python_environment([OPENVINO], dependencies=False).site_packages
    sys.path.append(str(packages))
    core = importlib.import_module("openvino").Core()
    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"}
    settings["INFERENCE_PRECISION_HINT"] = "f32"  # of the layers that are not quantised
    request = core.compile_model(folder / "int8.xml", "CPU", settings).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True, share_outputs=True)[0]


PEERS = {"onnxruntime": onnxruntime_int8, "openvino": openvino_int8}
