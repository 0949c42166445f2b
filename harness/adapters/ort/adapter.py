"""`ort[@VERSION]` optimises an ONNX model with that release of ONNX Runtime, and saves a `.ort`."""

import shutil
from dataclasses import replace
from functools import cached_property

from harness.adapters.base import Adapter, Conversion
from harness.adapters.converting import run_converter
from harness.adapters.onnxruntime.adapter import OnnxRuntime
from harness.agent.worker import Worker
from harness.core.build import Artifact, Build, Precision
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError
from harness.core.model import Format, Source

_TOOL = "onnxruntime.tools.convert_onnx_models_to_ort"


class OrtConverter(Adapter):
    runs = False
    formats = (Format.ONNX,)
    precisions = (Precision.FP32,)
    writes = Format("ort")

    def __init__(self, argument: str | None) -> None:
        runtime = OnnxRuntime(argument).package
        # Its tools import onnx, which the package does not ask for.
        self.package = replace(runtime, beside=(*runtime.beside, "onnx"))

    @cached_property
    def build(self) -> Build:
        version = self.package.version
        return Build(
            spec=f"ort@{version}", runtime="ort", version=version, sha256=self.package.sha256
        )

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        raise NotApplicableError("ort only converts")

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        return run_converter(
            self.build,
            source,
            ["--optimization_style", "Fixed", *conversion.flags],
            lambda: [self.package.python, "-I", "-m", _TOOL, "model.onnx"],
            target="any",
            env={"ORT_DISABLE_TELEMETRY": "1"},
            output="model.ort",
            # It writes beside its input.
            prepare=lambda folder: shutil.copyfile(source.path, folder / "model.onnx"),
        )
