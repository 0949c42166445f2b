"""What the harness needs from a runtime."""

from abc import ABC, abstractmethod
from pathlib import Path

from harness.agent.worker import Worker
from harness.core.build import Artifact, Build, Place, Precision
from harness.core.compiled import Chip
from harness.core.data import Frozen
from harness.core.device import Device, DeviceFacts
from harness.core.digest import file_digest
from harness.core.errors import NotApplicableError
from harness.core.model import Format, Source


class Conversion(Frozen):
    """What a converter is asked for."""

    abi: str
    precision: Precision = Precision.FP32
    place: Place = Place.CPU
    flags: tuple[str, ...] = ()
    max_memory: int | None = None  # in bytes, for a converter that can keep to it
    calibration: tuple[dict[str, Path], ...] = ()
    """For full INT8: typical inputs, each as `.npy` files by input name."""


class Adapter(ABC):
    """One build of one runtime.

    Making an adapter is quick and fetches nothing: it raises `UsageError` for a spec that names
    no build, and leaves downloads and compilation to the first use.
    """

    formats: tuple[Format, ...] = (Format.ONNX, Format.PDMODEL, Format.PADDLE_JSON, Format.ARTIFACT)
    """The source formats that `convert` reads, best first."""

    places: tuple[Place, ...] = (Place.CPU,)

    caches: bool = False
    """Whether its worker keeps a compiled cache in the file that the option `cache` names."""

    converter: str | None = None
    """The spec of the build whose converter serves this one, if it has none of its own."""

    gives_outputs: bool = True
    """False if the worker cannot hand its outputs back, so that nothing can be checked."""

    blind_to: tuple[str, ...] = ()
    """The kinds of finding that this worker cannot show. They are reported as inconclusive."""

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

    def pack(self, artifact: Artifact, chip: Chip, max_memory: int | None) -> Path:
        """The artifact's compiled cache for the CPU of a chip, made on this host."""
        raise NotApplicableError(f"{self.build.spec} cannot make a compiled cache on the host")

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        """The file that the worker loads, or `StageError`. By default, the model as it is."""
        if conversion.precision != Precision.FP32 or conversion.flags:
            raise NotApplicableError(
                f"{self.build.spec} loads models unconverted, so it takes no precision or flags"
            )
        return artifact_at(source.path).but(companions=[source.params] if source.params else [])

    def passes(self) -> dict[str, str]:
        """The converter's passes in running order, each with the flag that leaves it out."""
        return {}


def artifact_at(path: Path, *, target: str | None = None) -> Artifact:
    return Artifact(path=path, sha256=file_digest(path), size=path.stat().st_size, target=target)
