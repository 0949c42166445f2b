"""A toy runtime as another package adds one, with a format of two files and a place of its own.

`NAME.slope` holds "SLOPE WIDTH OPERATOR", and `NAME.gains` the a and b of y = ax + b.
"""

import sys
from pathlib import Path

from harness.adapters.base import Adapter
from harness.agent.shells import python_worker
from harness.core.build import Build, Capability, Place
from harness.core.digest import digest_of, file_digest
from harness.core.model import Format
from harness.formats import FileFormat
from harness.formats.inspection import Tensor

BACKEND = Path(__file__).with_name("backend.py")


class SlopeFormat(FileFormat):
    name = "slope"
    suffixes = (".slope",)
    mark = rb"SLOPE "
    runtime = "slope"

    def companions(self, path):
        return [path.with_suffix(".gains")]

    def inspect(self, data, path):
        _, width, operator = data.decode().split()
        x, y = (Tensor(name=name, dtype="float32", shape=(1, int(width))) for name in "xy")
        return self.found(data).but(
            inputs=[x], outputs=[y], precision="fp32", operators={operator: 1}
        )


class Slope(Adapter):
    """`slope@no-driver` has an NPU that does not start."""

    formats = ()
    loads = (Format("slope"),)
    places = (Place.CPU, Place("npu", precision="fp16", satisfied_by=("npu-v2",)))

    def __init__(self, argument):
        self.version = argument or "1.0"

    @property
    def build(self):
        return Build(
            spec=f"slope@{self.version}",
            runtime="slope",
            version=self.version,
            sha256=digest_of((file_digest(BACKEND), self.version)),
            capabilities={Capability.THREAD_LANES},
        )

    def worker(self, device, facts):
        return python_worker(BACKEND, sys.executable, env={"SLOPE": self.version[:2]})

    def lacks(self, path, found):
        return [f"operator {name}" for name in found.operators if name != "Affine"]
