"""`mnn[@VERSION]`: the wheel's converter makes a `.mnn` file, and its binding runs it."""

from harness.adapters.base import Conversion
from harness.adapters.converting import run_converter
from harness.adapters.wheels import WheelAdapter
from harness.core.build import Artifact, Capability, Place, Precision
from harness.core.model import Format, Source

# The command `mnnconvert` installs a logging package, and uploads a record of each conversion.
# This is the function that it wraps.
_CONVERT = "import sys, _tools; _tools.mnnconvert(['mnnconvert', *sys.argv[1:]])"
_OUTPUT = "model.mnn"
_STORAGE = {
    Precision.FP32: (),
    Precision.FP16: ("--fp16",),
    Precision.INT8_WEIGHTS: ("--weightQuantBits=8",),
}


class Mnn(WheelAdapter):
    name = "mnn"
    distribution = "MNN"
    known = ("3.0.0", "3.1.0", "3.2.0", "3.4.0", "3.4.1", "3.5.0", "3.6.0", "3.6.1")
    pythons = {"3.4.0": (3, 12), "3.6.1": (3, 13)}
    formats = (Format.ONNX,)
    precisions = tuple(_STORAGE)
    writes = Format("mnn")
    loads = (writes,)
    places = (Place.CPU, Place("cpu-fp16", precision="fp16"), Place("opencl"), Place("vulkan"))
    library_places = places
    # A Session serves one thread at a time. A damaged file may crash it.
    capabilities = frozenset({Capability.THREAD_LANES, Capability.THREAD_COUNT})

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        files = ["-f", "ONNX", "--modelFile", str(source.path), "--MNNModel", _OUTPUT]
        separate = any(flag.startswith("--saveExternalData") for flag in conversion.flags)
        return run_converter(
            self.build,
            source,
            [*_STORAGE[conversion.precision], *conversion.flags],
            lambda: [self.package.python, "-I", "-c", _CONVERT, *files],
            target="any",
            output=_OUTPUT,
            companions=[f"{_OUTPUT}.weight"] if separate else [],
        )
