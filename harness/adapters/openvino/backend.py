"""OpenVINO as a backend. It runs on the device, under Python 3.8 or later."""

from __future__ import annotations

import sys
from typing import Any

# Importing openvino reports to its makers, unless the package that does so cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

_CORE = openvino.Core()


class OpenVinoPredictor:
    """One request. It serves one thread at a time, and a compiled model makes any number."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self._request = compiled.create_infer_request()
        devices = compiled.get_property("EXECUTION_DEVICES")
        self.place = (devices if isinstance(devices, str) else devices[0]).split(".")[0].lower()

    def clone(self) -> OpenVinoPredictor:
        return OpenVinoPredictor(self._compiled)

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        for state in self._request.query_state():
            state.reset()
        # By position: a tensor may have several names, or none.
        results = self._request.infer(list(inputs.values()))
        return [results[port] for port in self._compiled.outputs]


def load(path: str, options: dict[str, Any]) -> OpenVinoPredictor:
    settings = {}
    if options["place"] == "cpu":
        # Left to itself, it computes in bfloat16 or float16 on processors that have them.
        settings = {"INFERENCE_NUM_THREADS": options["threads"], "INFERENCE_PRECISION_HINT": "f32"}
    return OpenVinoPredictor(_CORE.compile_model(path, options["place"].upper(), settings))
