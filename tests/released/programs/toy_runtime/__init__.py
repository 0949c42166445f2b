"""An adapter from another package."""

from pathlib import Path

from harness.adapters.base import Adapter, artifact_at
from harness.agent.worker import Worker
from harness.core.build import Build, Capability, Place, Precision
from harness.core.digest import file_digest
from harness.core.errors import NotApplicableError
from harness.core.model import Format


class Toy(Adapter):
    """`toy:PROGRAM` is a worker that is built already."""

    formats = (Format.ONNX,)
    places = (Place.CPU,)

    def __init__(self, argument):
        self.program = Path(argument)

    @property
    def build(self):
        return Build(
            spec=f"toy:{self.program}",
            runtime="toy",
            version="1.0",
            sha256=file_digest(self.program),
            capabilities=frozenset({Capability.THREAD_LANES, Capability.CLONE}),
        )

    def worker(self, device, facts):
        if facts.android:
            raise NotApplicableError(f"{device.name} is a phone")
        return Worker(files={"worker": self.program}, argv=("{dir}/worker",), env={"TOY": "1"})

    def convert(self, source, conversion):
        if conversion.precision != Precision.FP32:
            raise NotApplicableError("the toy runtime has only float32")
        return artifact_at(source.path, target=conversion.abi)
