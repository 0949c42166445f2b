"""MNN as a backend. It runs on the device, under Python 3.8 or later."""

from __future__ import annotations

from functools import lru_cache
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
_COMPUTE_SIZE_ERROR = 3  # an ErrorCode

_described: dict[str, Any] = {}


class MnnPredictor:
    """An Interpreter for each: one runs a single Session at a time.

    A Session works out every shape before it runs. Where it cannot, as with control flow or a shape
    that depends on values, MNN's makers say to use a Module.
    """

    def __init__(self, path: str, options: dict[str, Any]) -> None:
        self._path, self._settings = path, _settings(options["place"], options["threads"])
        self._interpreter, self._module, used = MNN.Interpreter(path), None, _CPU
        try:
            self._session = self._interpreter.createSession(self._settings)
        except Exception:  # it has no type of its own
            # On the CPU, since a Module does not tell where it runs.
            place = options["place"] if self._settings["backend"] == _CPU else "cpu"
            self._module = _MnnModule(path, _settings(place, options["threads"]))
        else:
            self._inputs = self._interpreter.getSessionInputAll(self._session)
            used = self._interpreter.getSessionInfo(self._session, _BACKENDS_IN_USE)
        # Without a usable driver, MNN takes the CPU.
        self.place = options["place"] if self._settings["backend"] == used else "cpu"

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        if self._module is None:
            self._feed(inputs)
            status = self._interpreter.runSession(self._session)
            if status == 0:
                outputs = self._interpreter.getSessionOutputAll(self._session)
                return [_read(tensor) for tensor in outputs.values()]
            if status != _COMPUTE_SIZE_ERROR:
                raise RuntimeError(f"MNN's runSession returned the error code {status}")
        # It is kept only once it has answered, since the input may be what is wrong.
        module = self._module or _MnnModule(self._path, self._settings)
        answers, self._module = module.run(inputs), module
        return answers

    def _feed(self, inputs: dict[str, Any]) -> None:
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


class _MnnModule:
    """The binding holds Python's lock throughout, so threads take turns."""

    def __init__(self, path: str, settings: dict[str, int]) -> None:
        self._runtime = MNN.nn.create_runtime_manager((settings,))
        self._module = MNN.nn.load_module_from_file(path, [], [], runtime_manager=self._runtime)
        if path not in _described:  # each call leaks a kilobyte, and an app makes none
            _described[path] = self._module.get_info()
        self._info = _described[path]

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        fed = []
        for number, declared in enumerate(self._info["inputs"]):
            value = inputs[self._info["inputNames"][number]]
            variable = MNN.expr.const(value, list(value.shape), _plain(declared), declared.dtype)
            fed.append(MNN.expr.convert(variable, declared.data_format))
        outputs = self._module.forward(fed)
        if not outputs:
            raise RuntimeError("MNN's Module gave no outputs")
        named = {name: outputs[number] for number, name in enumerate(self._info["outputNames"])}
        plain = [MNN.expr.convert(named[name], _plain(named[name])) for name in sorted(named)]
        return [np.array(variable.read()) for variable in plain]


@lru_cache(maxsize=None)  # noqa: UP033 (for Python 3.8)
def _settings(place: str, threads: int) -> dict[str, int]:
    """Always the same object, since the binding never lets go of one."""
    backend, precision = _PLACES[place]
    # For a GPU, the number of threads chooses how kernels are tuned.
    counted = {"numThread": threads} if backend == _CPU else {}
    return {"backend": backend, "precision": precision, **counted}


def _plain(variable: Any) -> Any:
    return MNN.expr.NCHW if variable.data_format == MNN.expr.NC4HW4 else variable.data_format


def _read(tensor: Any) -> Any:
    staged = _on_host(tensor)
    tensor.copyToHostTensor(staged)
    return staged.getNumpyData().copy()


def _on_host(tensor: Any) -> Any:
    """A plain tensor of the same shape. A session's own may have its channels packed by four."""
    return MNN.Tensor(tensor, tensor.getDimensionType())


def load(path: str, options: dict[str, Any]) -> MnnPredictor:
    return MnnPredictor(path, options)
