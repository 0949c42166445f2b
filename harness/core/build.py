"""A build of a runtime, what it says it can do, and the artifact that a converter makes for it."""

from pathlib import Path

from harness.core.data import Choice, Frozen


class Capability(Choice):
    THREAD_LANES = "thread-lanes"  # without it, each lane is a process
    CLONE = "clone"
    SHARED_PREDICTOR = "shared-predictor"
    THREAD_COUNT = "thread-count"
    CHECKSUM = "checksum"
    CLEAN_ERRORS = "clean-errors"


class Precision(Choice):
    FP32 = "fp32"
    INT8_WEIGHTS = "int8-weights"
    INT16_WEIGHTS = "int16-weights"
    INT8 = "int8"


class Place(Choice):
    """Where a model runs. Each comes before those that may fall back to it."""

    CPU = "cpu"
    OPENCL_BUFFER = "opencl-buffer"
    OPENCL_HALF = "opencl-half"  # images of 16-bit floats
    OPENCL_IMAGE = "opencl-image"
    OPENCL = "opencl"  # whichever of its kernels the driver takes

    def includes(self, other: "Place") -> bool:
        return other == self or (self == Place.OPENCL and other != Place.CPU)


class Build(Frozen):
    spec: str  # with the version filled in where the user left it out: "onnxruntime@1.32.0"
    runtime: str
    version: str
    sha256: str
    capabilities: frozenset[Capability] = frozenset()


class Artifact(Frozen):
    """The file that a worker loads."""

    path: Path
    sha256: str
    size: int
    companions: tuple[Path, ...] = ()  # files that must lie beside it, such as weights
    target: str | None = None  # what the converter aimed at: "x86", "arm"
    converter_version: str | None = None  # as stamped in the file
    warnings: tuple[str, ...] = ()
