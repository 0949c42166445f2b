"""`ncnn[@VERSION]` loads a `.param` with its `.bin`. An ONNX model reaches it through pnnx."""

from harness.adapters.wheels import WheelAdapter
from harness.core.build import Capability, Place
from harness.core.model import Format

_DATES = """
20230223 20230517 20230816 20231027 20240102 20240410 20240820 20241226 20250428 20250503 20250916
20260114 20260526 20261020
"""


class Ncnn(WheelAdapter):
    name = distribution = "ncnn"
    known = tuple(f"1.0.{date}" for date in _DATES.split())
    pythons = {"1.0.20230816": (3, 11), "1.0.20240820": (3, 12), "1.0.20250916": (3, 13)}
    converter = "pnnx"
    loads = (Format("ncnn"),)
    places = (
        Place.CPU,
        Place("cpu-fp16", precision="fp16"),  # as ncnn is by default
        Place("vulkan"),
        Place("vulkan-fp16", precision="fp16"),
    )
    library_places = places
    unoptimised = {"optimise": "off"}

    def __init__(self, argument: str | None) -> None:
        # Its makers name a release by the date alone.
        super().__init__(f"1.0.{argument}" if argument and argument.isdigit() else argument)
        # It trusts its files, so a damaged one may crash it. An older binding holds Python's lock
        # while it runs, so that threads would only take turns.
        self.capabilities = frozenset({Capability.THREAD_COUNT})
        if not self.is_before("1.0.20261020"):
            self.capabilities |= {Capability.THREAD_LANES, Capability.SHARED_PREDICTOR}

    def requirements(self) -> tuple[tuple[str, ...], bool]:
        """The rest serves its zoo of models, which it downloads."""
        return ("numpy",), False
