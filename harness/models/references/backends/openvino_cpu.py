"""OpenVINO as a reference."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any


def load(path: str, companions: list[str]) -> Callable[[dict[str, Any]], list[Any]]:
    # Importing openvino reports to its makers, unless the package that does so cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = openvino.Core().compile_model(path, "CPU", settings)

    def infer(inputs: dict[str, Any]) -> list[Any]:
        results = compiled.create_infer_request().infer(list(inputs.values()))
        return [results[port] for port in compiled.outputs]

    return infer
