"""MNN's Session API as a backend. It runs on the device, under Python 3.8 or later."""

from __future__ import annotations

from typing import Any

import MNN
import numpy as np

# MNNForwardType and BackendConfig::PrecisionMode of each place
_CPU, _OPENCL, _VULKAN = 0, 3, 7
_NORMAL, _HIGH, _LOW = 0, 1, 2
_PLACES = {
    "cpu": (_CPU, _NORMAL),
    "cpu-fp16": (_CPU, _LOW),
    "opencl": (_OPENCL, _HIGH),
    "vulkan": (_VULKAN, _HIGH),
}
_BACKENDS_IN_USE = 2  # a SessionInfoCode


class MnnPredictor:
    """An Interpreter for each: one runs a single Session at a time."""

    def __init__(self, path: str, options: dict[str, Any]) -> None:
        backend, precision = _PLACES[options["place"]]
        settings = {"backend": backend, "precision": precision}
        if backend == _CPU:  # for a GPU, this number chooses how kernels are tuned
            settings["numThread"] = options["threads"]
        self._interpreter = MNN.Interpreter(path)
        self._session = self._interpreter.createSession(settings)
        # Without a usable driver, MNN takes the CPU.
        used = self._interpreter.getSessionInfo(self._session, _BACKENDS_IN_USE)
        self.place = options["place"] if backend in (_CPU, used) else "cpu"
        self._inputs = self._interpreter.getSessionInputAll(self._session)

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        tensors = [(self._inputs[name], value) for name, value in inputs.items()]
        changed = [(it, value.shape) for it, value in tensors if it.getShape() != value.shape]
        for tensor, shape in changed:
            self._interpreter.resizeTensor(tensor, shape)
        if changed:
            self._interpreter.resizeSession(self._session)
        for tensor, value in tensors:
            staged = _on_host(tensor)
            np.copyto(staged.getNumpyData(), value, casting="no")
            tensor.copyFrom(staged)
        status = self._interpreter.runSession(self._session)
        if status != 0:
            raise RuntimeError(f"MNN's runSession returned the error code {status}")
        outputs = []
        for tensor in self._interpreter.getSessionOutputAll(self._session).values():
            staged = _on_host(tensor)
            tensor.copyToHostTensor(staged)
            outputs.append(staged.getNumpyData().copy())
        return outputs


def _on_host(tensor: Any) -> Any:
    """A plain tensor of the same shape. A session's own may have its channels packed by four."""
    return MNN.Tensor(tensor, tensor.getDimensionType())


def load(path: str, options: dict[str, Any]) -> MnnPredictor:
    return MnnPredictor(path, options)
