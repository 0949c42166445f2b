"""LiteRT's reference kernels: plain loops, which its makers keep to test the fast ones against."""

from harness.models.references.isolated import IsolatedReference


class LiteRtKernels(IsolatedReference):
    name = "litert-reference"
    formats = ("tflite",)
    packages = ("ai-edge-litert==2.4.1",)
    backend = "litert_kernels.py"
