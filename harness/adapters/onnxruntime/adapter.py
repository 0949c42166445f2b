"""`onnxruntime` is the version that the harness has; `onnxruntime@VERSION` is any other."""

from functools import cached_property
from importlib import metadata
from pathlib import Path

from harness.adapters.base import Adapter
from harness.adapters.packages import Package, release_of
from harness.agent.shells import python_worker
from harness.agent.worker import Worker
from harness.core.build import Build, Capability
from harness.core.device import Device, DeviceFacts
from harness.core.model import Format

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


class OnnxRuntime(Adapter):
    formats = (Format.ONNX,)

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
        python = self.package.python_on(device, facts)
        backend = Path(__file__).with_name("backend.py")
        return python_worker(backend, python, env={"ORT_DISABLE_TELEMETRY": "1"})


def _package(version: str) -> Package:
    if version.count(".") == 1:
        version += ".0"
    number = tuple(map(int, version.split(".")[:2]))
    for limit, pythons in _OLD_RELEASES.items():
        if number < limit:
            return Package("onnxruntime", version, ("numpy<2",), *pythons)
    return Package("onnxruntime", version)
