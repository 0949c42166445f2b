"""`litert[@VERSION]` loads `.tflite` files. An ONNX model reaches it through onnx2tf."""

from harness.adapters.base import Adapter
from harness.adapters.packages import OLD_NUMPY
from harness.adapters.wheels import WheelAdapter
from harness.core.build import Capability, Place
from harness.core.device import Device, DeviceFacts
from harness.core.model import Format

_RELEASES = """
1.0.0 1.0.1 1.1.0 1.1.1 1.1.2 1.2.0 1.3.0 1.4.0 2.0.2 2.0.3 2.1.0 2.1.1 2.1.2 2.1.3 2.1.4 2.1.5
2.1.6 2.2.0 2.3.0 2.4.1
"""


class LiteRt(WheelAdapter):
    name = "litert"
    distribution = "ai-edge-litert"
    known = tuple(_RELEASES.split())
    pythons = {"1.1.0": (3, 11), "2.1.0": (3, 12), "2.1.5": (3, 13)}
    converter = "onnx2tf"
    loads = (Format("tflite"),)
    places = (
        Place.CPU,  # as an app gets it: XNNPACK for the operators that it takes
        Place("xnnpack"),  # the same, but it must take some
        Place("builtin"),  # no delegate
        Place("gpu", precision="fp16"),
        Place("qnn", precision="fp16"),
    )
    library_places = (*places, Place("nnapi"))
    unoptimised = {"optimise": "off"}
    # An Interpreter takes no other call while it runs, and cannot share its weights.
    capabilities = frozenset(
        {Capability.THREAD_LANES, Capability.THREAD_COUNT, Capability.CLEAN_ERRORS}
    )

    def requirements(self) -> tuple[tuple[str, ...], bool]:
        return (OLD_NUMPY,) if self.is_before("1.2.0") else (), True

    def for_device(self, device: Device, facts: DeviceFacts) -> Adapter:
        """A phone with no Python gets the makers' AAR of the same release."""
        if not facts.android or device.python:
            return self
        from harness.adapters.library.published import Published

        return Published(self.name, self.package.version)
