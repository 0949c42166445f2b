"""ncnn as a backend. It runs on the device, under Python 3.7 or later."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import ncnn
import numpy as np

THREAD_SAFE = True  # a Net is shared, and each inference has an Extractor of its own

_FP16 = ("use_fp16_storage", "use_fp16_packed", "use_fp16_arithmetic")
_OPTIMISATIONS = ("use_packing_layout", "use_winograd_convolution", "use_sgemm_convolution")


class NcnnPredictor:
    def __init__(self, path: str, options: dict[str, Any]) -> None:
        self.place = options["place"]
        self._net = ncnn.Net()
        settings = self._net.opt
        settings.num_threads = options["threads"]
        on_gpu = self.place.startswith("vulkan")
        if on_gpu:
            settings.use_vulkan_compute = True
        # They are on by default, and take effect wherever the processor has 16-bit floats.
        for name in _FP16:
            setattr(settings, name, self.place.endswith("fp16"))
        if options.get("optimise") == "off":
            for name in _OPTIMISATIONS:
                setattr(settings, name, False)
        _check("load_param", self._net.load_param(path))
        _check("load_model", self._net.load_model(str(Path(path).with_suffix(".bin"))))
        # Without a usable driver, loading switches Vulkan off and says nothing.
        if on_gpu and not settings.use_vulkan_compute:
            self.place = self.place.replace("vulkan", "cpu")
        self._outputs = self._net.output_names()

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        """A Mat has no batch axis: a leading 1 is dropped, and then put before each output."""
        first = next(iter(inputs.values()))
        with self._net.create_extractor() as extractor:
            for name, value in inputs.items():
                # Only a copy has its channels aligned as the kernels expect.
                mat = ncnn.Mat(value[0] if _is_batched(value) else value).clone()
                _check(f"input {name}", extractor.input(name, mat))
            outputs = []
            for name in self._outputs:
                status, mat = extractor.extract(name)
                _check(f"extract {name}", status)
                outputs.append(np.array(mat))
        return [output[None] for output in outputs] if _is_batched(first) else outputs

    def close(self) -> None:
        self._net.clear()


def _is_batched(value: Any) -> bool:
    return bool(value.ndim > 1 and value.shape[0] == 1)


def _check(call: str, status: int) -> None:
    if status != 0:
        raise RuntimeError(f"ncnn's {call} returned {status}")


def load(path: str, options: dict[str, Any]) -> NcnnPredictor:
    return NcnnPredictor(path, options)
