"""Paddle-Lite's Python binding as a backend. It runs on the device, under Python 3.7."""

from __future__ import annotations

from typing import Any

import numpy as np
from paddlelite import lite

if int(np.__version__.split(".")[0]) >= 2:
    raise ImportError("Paddle-Lite's binding misreads numpy 2's arrays. Install numpy<2.")


class LitePredictor:
    def __init__(self, path: str, threads: int) -> None:
        config = lite.MobileConfig()
        config.set_model_from_file(path)
        if hasattr(config, "set_threads"):  # only in wheels for ARM
            config.set_threads(threads)
        self._predictor = lite.create_paddle_predictor(config)

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        for index, value in enumerate(inputs.values()):
            self._predictor.get_input(index).from_numpy(value)
        self._predictor.run()
        # Before 2.11 the binding does not count its outputs, and aborts when asked for too many.
        named = hasattr(self._predictor, "get_output_names")
        count = len(self._predictor.get_output_names()) if named else 1
        return [self._predictor.get_output(index).numpy() for index in range(count)]


def load(path: str, options: dict[str, Any]) -> LitePredictor:
    return LitePredictor(path, options["threads"])
