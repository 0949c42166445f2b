"""`onnxruntime` is the version that the harness has; `onnxruntime@VERSION` is any other."""

from functools import cached_property
from importlib import metadata
from pathlib import Path

from harness.adapters.base import Adapter, no_reader
from harness.adapters.packages import OLD_NUMPY, Package, release_of
from harness.agent.worker import Worker
from harness.core.build import Build, Capability, Place
from harness.core.device import Device, DeviceFacts
from harness.core.model import Format
from harness.formats import Inspection

# Releases before each of these have wheels only for these Pythons, and predate numpy 2.
_OLD_RELEASES = {
    (1, 12): ((3, 7), (3, 9)),
    (1, 15): ((3, 7), (3, 10)),
    (1, 17): ((3, 8), (3, 11)),
    (1, 20): ((3, 8), (3, 12)),
}
_CAPABILITIES = frozenset(
    {
        Capability.THREAD_LANES,
        Capability.SHARED_PREDICTOR,
        Capability.THREAD_COUNT,
        Capability.CLEAN_ERRORS,
    }
)
_QUIET = {"ORT_DISABLE_TELEMETRY": "1"}
_TRY_LOADING = """
import sys, onnxruntime
try:
    onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
except Exception as error:
    print(" ".join(str(error).split()))
"""


class OnnxRuntime(Adapter):
    formats = (Format.ONNX,)
    loads = (Format("ort"),)
    places = (
        Place.CPU,
        Place("xnnpack"),
        Place("nnapi"),
        Place("qnn", precision="fp16"),
        Place("coreml", precision="fp16"),
        # By default these multiply in TF32, which has float16's digits.
        Place("cuda", precision="fp16"),
        Place("tensorrt", precision="fp16"),
    )
    library_places = places
    unoptimised = {"optimise": "off"}
    without_arena = {"arena": "off"}

    def __init__(self, argument: str | None) -> None:
        self.package = _package(
            release_of("onnxruntime", argument) if argument else metadata.version("onnxruntime")
        )

    @cached_property
    def build(self) -> Build:
        version = self.package.version
        return Build(
            spec=f"onnxruntime@{version}",
            runtime="onnxruntime",
            version=version,
            sha256=self.package.sha256,
            capabilities=_CAPABILITIES,
        )

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        backend = Path(__file__).with_name("backend.py")
        return self.package.worker(device, facts, backend, env=_QUIET)

    def for_device(self, device: Device, facts: DeviceFacts) -> Adapter:
        """A phone with no Python gets the makers' AAR of the same release."""
        if not facts.android or device.python:
            return self
        from harness.adapters.library.published import Published

        return Published("onnxruntime", self.package.version)

    def lacks(self, path: Path, found: Inspection) -> list[str]:
        """It names only the first obstacle."""
        if found.format not in (*self.formats, *self.loads):
            return no_reader(found)
        return self.ask([self.package.python, "-I", "-c", _TRY_LOADING, path], _QUIET)


def _package(version: str) -> Package:
    if version.count(".") == 1:
        version += ".0"
    number = tuple(map(int, version.split(".")[:2]))
    for limit, pythons in _OLD_RELEASES.items():
        if number < limit:
            return Package("onnxruntime", version, (OLD_NUMPY,), *pythons)
    return Package("onnxruntime", version)
