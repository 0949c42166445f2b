"""ExecuTorch as a backend. It runs on the device, under Python 3.10 or later."""

from __future__ import annotations

from typing import Any

import numpy as np
from executorch.extension.pybindings import portable_lib
from executorch.runtime import Runtime

# Before 1.6, the binding takes only PyTorch's tensors.
if hasattr(portable_lib, "ExecuTorchResult"):
    _as_tensor = np.asarray
else:
    from torch import from_numpy as _as_tensor  # type: ignore[no-redef]


class ExecuTorchPredictor:
    def __init__(self, path: str, method: str) -> None:
        self._program = Runtime.get().load_program(path)
        self._method = self._program.load_method(method)

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        outputs = self._method.execute([_as_tensor(value) for value in inputs.values()])
        return [np.asarray(output) for output in outputs]


_threads: list[int] = []


def load(path: str, options: dict[str, Any]) -> ExecuTorchPredictor:
    # A process has one pool of threads, which must not change under a loaded model.
    if not _threads:
        _threads.append(options["threads"])
        portable_lib._unsafe_reset_threadpool(options["threads"])
    return ExecuTorchPredictor(path, "forward")
