"""What the harness needs from a runtime."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.agent.worker import Worker
from harness.core.build import Artifact, Build, Place, Precision
from harness.core.compiled import Chip
from harness.core.data import Frozen
from harness.core.device import Device, DeviceFacts
from harness.core.digest import file_digest
from harness.core.errors import LabError, NotApplicableError, UsageError
from harness.core.model import Format, Input, Source
from harness.formats import Inspection

_ANSWER_SECONDS = 120


class Conversion(Frozen):
    """What a converter is asked for."""

    abi: str
    precision: Precision = Precision.FP32
    place: Place = Place.CPU
    flags: tuple[str, ...] = ()
    max_memory: int | None = None  # in bytes, for a converter that can keep to it
    calibration: tuple[dict[str, Path], ...] = ()
    """For full INT8: typical inputs, each as `.npy` files by input name."""
    inputs: tuple[Input, ...] = ()
    """For a converter that `fixes_shapes`: the source's inputs, at the case's usual shapes."""


class Adapter(ABC):
    """One build of one runtime.

    Making an adapter is quick and fetches nothing: it raises `UsageError` for a spec that names
    no build, and leaves downloads and compilation to the first use.
    """

    formats: tuple[Format, ...] = (Format.ONNX, Format.PDMODEL, Format.PADDLE_JSON)
    """The formats that `convert` reads."""

    precisions: tuple[Precision, ...] = tuple(Precision)
    """Those that `convert` can make. Without a `convert` of its own, it makes none."""

    writes: Format | None = None
    """The format that `convert` makes, where that is always the same."""

    fixes_shapes: bool = False
    """Whether `convert` makes a file for one set of shapes, and so needs to be told them."""

    converter: str | None = None
    """The spec of the build whose converter serves this one, if it has none of its own."""

    runs: bool = True
    """False for a build that is only a converter."""

    loads: tuple[Format, ...] = (Format.ARTIFACT,)
    """The converted formats that its worker takes. `Format.ARTIFACT` stands for any."""

    places: tuple[Place, ...] = (Place.CPU,)

    library_places: tuple[Place, ...] = ()
    """What a place's bare name means in the `build.yaml` of another build of this runtime."""

    caches: bool = False
    """Whether its worker keeps a compiled cache in the file that the option `cache` names."""

    unoptimised: Mapping[str, str] = {}
    """The load options that switch the runtime's optimiser off, if any do."""

    without_arena: Mapping[str, str] = {}
    """The load options that make the runtime take each tensor from `malloc`, if any do."""

    gives_outputs: bool = True
    """False if the worker cannot hand its outputs back, so that nothing can be checked."""

    blind_to: tuple[str, ...] = ()
    """The kinds of finding that this worker cannot show. They are reported as inconclusive."""

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "opencl_worker"):
            raise UsageError(
                f"{cls.__module__}.{cls.__name__} defines opencl_worker, which is no longer "
                "called. Rename it to worker_for(self, place, device, facts), and return "
                "self.worker(device, facts) from it where place == Place.CPU."
            )

    @abstractmethod
    def __init__(self, argument: str | None) -> None:
        """`argument` is what follows the `@` or `:` of the spec."""

    @property
    @abstractmethod
    def build(self) -> Build:
        """The build's identity and what it can do."""

    @abstractmethod
    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        """The worker for this device, or `NotApplicableError` if the build cannot run there."""

    def worker_for(self, place: Place, device: Device, facts: DeviceFacts) -> Worker:
        """The worker for one of its places, for a build in which they are different programs."""
        return self.worker(device, facts)

    def model_named(self, name: str) -> Path | None:
        """A model that the build itself carries, such as one in an APK's assets."""
        return None

    def for_device(self, device: Device, facts: DeviceFacts) -> "Adapter":
        """The build that the spec means on a device, such as a release's AAR on a phone."""
        return self

    def predecessors(self) -> list[str]:
        """The specs of the releases up to this build, newest first.

        Unless it is told another, sign-off compares the build with the first of them that differs.
        """
        return []

    @classmethod
    def releases(cls) -> list[str]:
        """The specs of the runtime's known builds, oldest first, among which `bisect` searches."""
        return []

    @classmethod
    def between(cls, good: str, bad: str) -> dict[str, str]:
        """The same from one spec to another, if `releases` lacks one, each with a description."""
        return {}

    @property
    def converts(self) -> bool:
        """False if it hands a model to its worker as it is."""
        return type(self).convert is not Adapter.convert

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        """The file that the worker loads, or `StageError`. By default, the model as it is."""
        if conversion.precision != Precision.FP32 or conversion.flags:
            raise NotApplicableError(
                f"{self.build.spec} loads models unconverted, so it takes no precision or flags"
            )
        return artifact_at(source.path).but(companions=source.companions)

    def completed(self, artifact: Artifact) -> Artifact:
        """The artifact with any further file that this build's worker needs beside it."""
        return artifact

    def passes(self) -> dict[str, str]:
        """The converter's passes in running order, each with the flag that leaves it out."""
        return {}

    def pack(self, artifact: Artifact, chip: Chip, max_memory: int | None) -> Path:
        """The artifact's compiled cache for the CPU of a chip, made on this host."""
        raise NotApplicableError(f"{self.build.spec} cannot make a compiled cache on the host")

    def lacks(self, path: Path, found: Inspection) -> list[str]:
        """What the build would need in order to take a whole file, such as `operator Gelu`."""
        raise UsageError(
            f"{self.build.spec} cannot say what it supports. Try the file with `harness stress`."
        )

    def ask(self, argv: Sequence[object], env: Mapping[str, str] | None = None) -> list[str]:
        """The lines that a program prints. A runtime may crash, so `lacks` asks it this way."""
        try:
            done = subprocess.run(
                list(map(str, argv)),
                env={**os.environ, **(env or {})},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_ANSWER_SECONDS,
                check=True,
            )
        except subprocess.SubprocessError as error:
            said = str(getattr(error, "stderr", None) or error).strip().rpartition("\n")[2]
            raise LabError(f"{self.build.spec} did not say what it supports: {said}") from None
        return [line.strip() for line in done.stdout.splitlines() if line.strip()]


def artifact_at(path: Path, *, target: str | None = None) -> Artifact:
    return Artifact(path=path, sha256=file_digest(path), size=path.stat().st_size, target=target)


def no_reader(found: Inspection) -> list[str]:
    """What a build lacks for a file in a format that it does not know."""
    return [f"a reader for the format {found.format}"]
