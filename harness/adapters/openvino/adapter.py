"""`openvino[@VERSION]` loads its own IR, and ONNX, Paddle and `.tflite` files as they are."""

from harness.adapters.wheels import WheelAdapter
from harness.core.build import Capability, Place
from harness.core.model import Format

_RELEASES = """
2023.3.0 2024.0.0 2024.1.0 2024.2.0 2024.3.0 2024.4.0 2024.5.0 2024.6.0 2025.0.0 2025.1.0 2025.2.0
2025.3.0 2025.4.0 2025.4.1 2026.0.0 2026.1.0 2026.2.0 2026.2.1 2026.3.0 2026.3.1 2026.4.0 2026.4.1
2026.5.0 2026.5.1
"""


class OpenVino(WheelAdapter):
    name = distribution = "openvino"
    known = tuple(_RELEASES.split())
    pythons = {"2024.1.0": (3, 11), "2025.0.0": (3, 12), "2025.4.0": (3, 13)}
    formats = (Format.ONNX, Format.PDMODEL)
    loads = (Format("openvino"), Format("tflite"))
    places = (Place.CPU, Place("gpu", precision="fp16"), Place("npu", precision="fp16"))
    library_places = places
    # A clone is another request to one compiled model. A request serves one thread at a time.
    capabilities = frozenset(
        {
            Capability.THREAD_LANES,
            Capability.CLONE,
            Capability.THREAD_COUNT,
            Capability.CLEAN_ERRORS,
        }
    )
