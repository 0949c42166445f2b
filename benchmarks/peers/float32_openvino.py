"""OpenVINO in float32, which it leaves for bfloat16 where a CPU has that."""

import importlib
import os
import sys

sys.path.append(os.environ["OPENVINO_PACKAGES"])
openvino = importlib.import_module("openvino")


class Predictor:
    def __init__(self, path, threads):
        self._core = openvino.Core()
        self._model = self._core.read_model(path)
        self._settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        }
        self._request = None

    def run(self, inputs):
        if self._request is None:  # it is fastest with fixed shapes, which only an input tells
            self._model.reshape({name: list(x.shape) for name, x in inputs.items()})
            compiled = self._core.compile_model(self._model, "CPU", self._settings)
            self._request = compiled.create_infer_request()
        return list(self._request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple())


def load(path, options):
    return Predictor(path, options["threads"])
