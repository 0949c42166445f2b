"""onnxruntime, quiet and with its telemetry off."""

import os
from pathlib import Path
from typing import Any


def onnx_session(model: Path | bytes) -> Any:
    """One thread and no fusions: as plain and as repeatable as onnxruntime gets."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is loaded
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # a rejected shape is an exception, and needs no log line too
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
