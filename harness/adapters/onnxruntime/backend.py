"""ONNX Runtime as a backend. It runs on the device, under Python 3.7 or later."""

from __future__ import annotations

import sys
from typing import Any

import onnxruntime

THREAD_SAFE = True

CPU = "CPUExecutionProvider"
PROVIDERS: dict[str, tuple[str, dict[str, str]]] = {
    "cpu": (CPU, {}),
    "xnnpack": ("XnnpackExecutionProvider", {}),
    "nnapi": ("NnapiExecutionProvider", {}),
    "qnn": ("QNNExecutionProvider", {"backend_path": "libQnnHtp.so"}),
    "coreml": ("CoreMLExecutionProvider", {}),
    "cuda": ("CUDAExecutionProvider", {}),
    "tensorrt": ("TensorrtExecutionProvider", {}),
}


class OnnxSession:
    def __init__(self, path: str, options: dict[str, Any]) -> None:
        self.place = options.get("place", "cpu")
        provider = PROVIDERS[self.place]
        settings = _settings(options)
        chosen = [provider] if provider[0] in onnxruntime.get_available_providers() else []
        if self.place != "cpu":
            settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
            chosen.append(PROVIDERS["cpu"])
        self._session = onnxruntime.InferenceSession(path, settings, providers=chosen)
        self._session.disable_fallback()  # or a run that fails is repeated on the CPU, unnoticed
        if self.place != "cpu" and (obstacle := self._obstacle(provider[0])):
            print(f"harness warning: {provider[0]} {obstacle}", file=sys.stderr)
            self.place = "cpu"

    def _obstacle(self, provider: str) -> str:
        if provider not in self._session.get_providers():
            return "is not available in this build or on this device"
        # Releases before 1.24 do not tell which provider has which operators.
        if hasattr(self._session, "get_provider_graph_assignment_info"):
            parts = self._session.get_provider_graph_assignment_info()
            if not any(part.ep_name == provider for part in parts):
                return "took none of the model's operators"
        return ""

    def run(self, inputs: dict[str, Any]) -> Any:
        return self._session.run(None, inputs)


def _settings(options: dict[str, Any]) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options["threads"]
    if options.get("optimise") == "off":
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if options.get("arena") == "off":
        settings.enable_cpu_mem_arena = settings.enable_mem_pattern = False
    return settings


def load(path: str, options: dict[str, Any]) -> OnnxSession:
    return OnnxSession(path, options)
