"""One run of the agent on a leased device, and the judgement of what it saw."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.agent.execute import execute
from harness.agent.prepared import Prepared
from harness.analysis.judge import judge
from harness.analysis.tasks import readings
from harness.core.observation import Observation
from harness.core.result import Judgement, Symptom
from harness.core.workload import Workload
from harness.devices.connection import Connection
from harness.scheduler.observe.provocation import is_provoked


@dataclass(frozen=True)
class Leased:
    """A leased device, and where its case's logs, progress and observations go."""

    connection: Connection
    folder: Path
    cancel: threading.Event
    on_progress: Callable[[int], None]
    observations: list[Observation] = field(default_factory=list)

    def under(self, name: str) -> "Leased":
        """The same, with its logs in a folder of their own."""
        return replace(self, folder=self.folder / name)


class Trial(NamedTuple):
    observation: Observation
    judgement: Judgement


def trial(prepared: Prepared, leased: Leased, expected: Workload | None = None) -> Trial:
    """Run and judge. The readings are set beside those of `expected`, if that is given."""
    case, workload = prepared.case, prepared.model.workload
    seen = execute(
        leased.connection,
        prepared,
        leased.folder,
        cancel=leased.cancel,
        on_progress=leased.on_progress,
    )
    leased.observations.append(seen)
    seen = seen.but(provoked=is_provoked(seen, prepared, partial(_observe, leased)))
    judgement = judge(seen, case, prepared.build.capabilities, prepared.place)
    read = readings(case.model, expected or workload, answers(seen)) if seen.outputs else ()
    known = (*prepared.model.artifact.warnings, *workload.warnings)
    return Trial(
        seen,
        judgement.but(
            warnings=(*known, *judgement.warnings),
            inconclusive=dict.fromkeys((*judgement.inconclusive, *prepared.blind_to)).keys(),
            golden_source=workload.golden_source,
            readings=read,
        ),
    )


def ends_the_case(judgement: Judgement, leased: Leased) -> bool:
    """Whether a trial left no answers to go on with. A fall back still gives some."""
    failed = judgement.findings and judgement.symptoms != (Symptom.FALL_BACK,)
    return bool(failed or judgement.lacks or leased.cancel.is_set())


def _observe(leased: Leased, prepared: Prepared, folder: str) -> Observation:
    return execute(leased.connection, prepared, leased.folder / folder, cancel=leased.cancel)


def answers(observation: Observation) -> list[list[np.ndarray]]:
    """Each sample's first outputs."""
    return [[np.load(path) for path in sample] for sample in observation.outputs]
