"""A build of a runtime, what it says it can do, and the artifact that a converter makes for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

from pydantic import field_serializer

from harness.core.data import Choice, Frozen, Name
from harness.core.model import Input

HASH_AS_VERSION = 12  # digits


class Capability(Choice):
    THREAD_LANES = "thread-lanes"  # without it, each lane is a process
    CLONE = "clone"
    SHARED_PREDICTOR = "shared-predictor"
    THREAD_COUNT = "thread-count"
    CHECKSUM = "checksum"
    CLEAN_ERRORS = "clean-errors"


class Precision(Choice):
    FP32 = "fp32"
    FP16 = "fp16"
    INT8_WEIGHTS = "int8-weights"
    INT16_WEIGHTS = "int16-weights"
    INT8 = "int8"


class Arithmetic(Choice):
    """The floating-point type in which a place computes."""

    FP32 = "fp32"
    FP16 = "fp16"
    BF16 = "bf16"


class PlaceTraits(Frozen):
    precision: Arithmetic = Arithmetic.FP32
    satisfied_by: tuple[str, ...] = ()  # other places that count as this one, best first


class Place(Name):
    """Where a model runs. It is equal to its name, and a build declares its traits.

    A case holds only the name, so the traits are read from the adapter's `places`.
    """

    CPU: ClassVar["Place"]
    OPENCL: ClassVar["Place"]  # whichever of its kernels the driver takes
    OPENCL_IMAGE: ClassVar["Place"]
    OPENCL_HALF: ClassVar["Place"]  # images of 16-bit floats
    OPENCL_BUFFER: ClassVar["Place"]

    traits: PlaceTraits

    def __new__(
        cls, name: str, *, precision: str | None = None, satisfied_by: Sequence[str] | None = None
    ) -> Self:
        """What is not given is as the usual place of that name has it."""
        place = super().__new__(cls, name)
        usual = next((each.traits for each in cls if each == place), PlaceTraits())
        others = usual.satisfied_by if satisfied_by is None else satisfied_by
        place.traits = PlaceTraits(
            precision=Arithmetic(precision or usual.precision),
            satisfied_by=tuple(each.lower() for each in others),
        )
        return place


Place.CPU = Place("cpu")
Place.OPENCL_IMAGE = Place("opencl-image")
Place.OPENCL_HALF = Place("opencl-half", precision="fp16")
Place.OPENCL_BUFFER = Place("opencl-buffer")
Place.OPENCL = Place(
    "opencl", satisfied_by=(Place.OPENCL_IMAGE, Place.OPENCL_HALF, Place.OPENCL_BUFFER)
)
USUAL_PLACES = (Place.CPU, Place.OPENCL, Place.OPENCL_IMAGE, Place.OPENCL_HALF, Place.OPENCL_BUFFER)
"""Rows that any adapter may use. A build that lacks one of these skips its cases."""


class Build(Frozen):
    spec: str  # with the version filled in where the user left it out: "onnxruntime@1.32.0"
    runtime: str
    version: str
    sha256: str
    capabilities: frozenset[Capability] = frozenset()

    @field_serializer("capabilities", when_used="json")
    def _in_order(self, capabilities: frozenset[Capability]) -> list[Capability]:
        return sorted(capabilities)

    @property
    def has_version(self) -> bool:
        """False where the start of its hash stands in for one."""
        return self.version != self.sha256[:HASH_AS_VERSION]


class Artifact(Frozen):
    """The file that a worker loads."""

    path: Path
    sha256: str
    size: int
    companions: tuple[Path, ...] = ()  # files that must lie beside it, such as weights
    target: str | None = None  # what the converter aimed at: "x86", "arm"
    converter_version: str | None = None  # as stamped in the file
    precision: str | None = None  # as read from the file, in the words of `Precision`
    # The file's own tensors, where the converter knows more of them than the file records.
    inputs: tuple[Input, ...] = ()
    outputs: tuple[Input, ...] = ()
    warnings: tuple[str, ...] = ()
