"""A case with all that the host has made for it: what the machine with the device needs."""

from harness.agent.worker import Worker
from harness.core.build import Arithmetic, Artifact, Build, PlaceTraits, Precision
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.workload import Workload


class PreparedModel(Frozen):
    """A model as the worker loads it, with its samples."""

    artifact: Artifact
    workload: Workload


class Prepared(Frozen):
    case: Case  # its cache has its file by now, if it starts with one
    build: Build
    worker: Worker
    model: PreparedModel
    beside: tuple[PreparedModel, ...] = ()  # one for each of the scenario's `models`
    place: PlaceTraits = PlaceTraits()  # as the build declares the case's place
    gives_outputs: bool = True
    blind_to: tuple[str, ...] = ()  # kinds of finding that the worker cannot show
    unoptimised: dict[str, str] = {}  # load options that switch the runtime's optimiser off

    @property
    def models(self) -> tuple[PreparedModel, ...]:
        return (self.model, *self.beside)

    @property
    def is_exact(self) -> bool:
        """Whether its answers can be held to the float32 golden, element by element."""
        return self.case.precision == Precision.FP32 and self.place.precision == Arithmetic.FP32

    def with_workload(self, workload: Workload) -> "Prepared":
        return self.but(model=self.model.but(workload=workload))
