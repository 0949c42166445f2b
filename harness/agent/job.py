"""All that the agent needs for one case."""

from pathlib import Path

from harness.agent.worker import Worker
from harness.core.build import Capability, Place
from harness.core.compiled import CacheUse
from harness.core.data import Frozen
from harness.core.model import Workload
from harness.core.scenario import Scenario


class Subject(Frozen):
    """A model as the worker loads it, with its samples."""

    artifact: Path
    workload: Workload
    companions: tuple[Path, ...] = ()  # files that must lie beside the artifact


class Job(Subject):
    worker: Worker
    scenario: Scenario
    capabilities: frozenset[Capability]
    beside: tuple[Subject, ...] = ()  # one for each of the scenario's `models`
    threads: int = 1
    place: Place = Place.CPU
    cache: CacheUse | None = None
    seed: int = 0
    keep_outputs: bool = False

    @property
    def subjects(self) -> tuple[Subject, ...]:
        return (self, *self.beside)
