"""A case with all that the host has made for it: what the machine with the device needs."""

from harness.agent.worker import Worker
from harness.core.build import Artifact, Build, PlaceTraits, Precision
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.tolerance import QuantisedTolerance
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
    without_arena: dict[str, str] = {}  # and those that switch its own allocator off

    @property
    def models(self) -> tuple[PreparedModel, ...]:
        return (self.model, *self.beside)

    @property
    def low_precisions(self) -> set[str]:
        """All that keeps its answers from matching a golden element by element."""
        case, workload = self.case, self.model.workload
        stored = {workload.precision, self.model.artifact.precision}
        if stored == {None} and case.model.quantised != QuantisedTolerance():
            stored = {Precision.INT8}  # the file does not tell, and the catalog does
        found = {case.precision, *stored} - {workload.has_exact_goldens and workload.precision}
        return {str(it) for it in (*found, self.place.precision) if it and it != Precision.FP32}

    def with_workload(self, workload: Workload) -> "Prepared":
        return self.but(model=self.model.but(workload=workload))
