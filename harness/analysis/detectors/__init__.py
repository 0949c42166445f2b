"""One file a detector: an observation in, findings or inconclusive out.

Each file here has `detect(given: DetectorInput) -> Detection` and a number, `ORDER`. They run from
the lowest, so a cause is reported ahead of its effects, and each sees what the earlier ones found.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from harness.core.build import Capability, Place, PlaceTraits
from harness.core.compiled import CacheUse
from harness.core.data import Frozen
from harness.core.finding import Finding
from harness.core.observation import Observation
from harness.core.result import Stage, Symptom
from harness.core.scenario import Scenario


class Detection(Frozen):
    findings: tuple[Finding, ...] = ()
    symptoms: tuple[Symptom, ...] = ()
    stage: Stage | None = None  # of its findings, where the events do not tell
    explains: tuple[str, ...] = ()  # kinds of earlier findings that its own replace
    warnings: tuple[str, ...] = ()
    inconclusive: tuple[str, ...] = ()  # kinds that it had too little data for
    notes: tuple[str, ...] = ()

    def followed_by(self, later: "Detection") -> "Detection":
        """All that both say, in order and without repeats."""
        lists = Detection.model_fields.keys() - {"stage"}
        kept = self.but(findings=[it for it in self.findings if it.kind not in later.explains])
        return self.but(
            stage=self.stage if self.findings else later.stage,
            **{
                name: dict.fromkeys((*getattr(kept, name), *getattr(later, name))).keys()
                for name in lists
            },
        )


@dataclass(frozen=True)
class DetectorInput:
    """What the agent saw, and what the case asked for."""

    observation: Observation
    scenario: Scenario
    capabilities: frozenset[Capability] = frozenset()  # as the worker has corrected them
    place: Place = Place.CPU
    traits: PlaceTraits = Place.CPU.traits
    cache: CacheUse | None = None
    earlier: Detection = Detection()  # noqa: RUF009 (it is frozen)


@cache
def detectors() -> list[Callable[[DetectorInput], Detection]]:
    modules = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)]
    return [module.detect for module in sorted(modules, key=lambda module: module.ORDER)]
