"""OpenVINO on the CPU, in float32. It shares no code with the others, so it settles a dispute."""

from harness.models.references.base import Cost
from harness.models.references.isolated import IsolatedReference


class OpenVinoCpu(IsolatedReference):
    name = "openvino"
    formats = ("onnx", "tflite")
    cost = Cost.LAST_RESORT
    shares_kernels_with = ("openvino",)
    packages = ("openvino==2026.5.1",)
    backend = "openvino_cpu.py"
