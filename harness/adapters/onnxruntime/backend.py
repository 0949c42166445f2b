"""ONNX Runtime as a backend. It runs on the device, under Python 3.7 or later."""

from __future__ import annotations

from typing import Any

import onnxruntime

THREAD_SAFE = True


class Predictor:
    def __init__(self, path: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"]
        )

    def run(self, inputs: dict[str, Any]) -> Any:
        return self._session.run(None, inputs)


def load(path: str, options: dict[str, Any]) -> Predictor:
    return Predictor(path, options["threads"])
