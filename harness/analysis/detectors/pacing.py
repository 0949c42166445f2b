"""Requests that arrive by the clock: whether a rate was kept, and the highest that a ramp kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.histograms import latency
from harness.core.figures import plural
from harness.core.finding import Finding
from harness.core.metrics import Latency
from harness.core.observation import Observation, Phase, Tick
from harness.core.scenario import Scenario

ORDER = 60
KIND = "latency-bound"
_FEWEST_FOR_P99 = 100


@dataclass(frozen=True)
class _Step:
    rate: float
    response: Latency
    unserved: int

    def keeps(self, bound: float | None) -> bool:
        """The last few arrivals may well be waiting when time is up."""
        keeps_up = self.unserved <= max(2, self.response.count / 100)
        return keeps_up and (bound is None or self.response.p99 <= bound * 1000)

    def __str__(self) -> str:
        backlog = f", and {self.unserved:,} more never started" if self.unserved else ""
        return (
            f"at {self.rate:,.1f} a second, p99 from the intended start is "
            f"{self.response.p99:,.1f} ms over {plural(self.response.count, 'request')}{backlog}"
        )


def _steps(ticks: Sequence[Tick]) -> list[_Step]:
    steps = []
    for gap, group in groupby(ticks, lambda tick: tick.arrival_gap):
        part = list(group)
        if response := latency(tick.response for tick in part):
            steps.append(_Step(1e9 / gap, response, sum(tick.unserved for tick in part)))
    return steps


def sustained_rate(observation: Observation, scenario: Scenario) -> float | None:
    steps = _steps(observation.during(Phase.LOAD)) if scenario.ramp else []
    return max((step.rate for step in steps if step.keeps(scenario.latency_bound)), default=None)


def detect(given: DetectorInput) -> Detection:
    scenario = given.scenario
    steps, bound = _steps(given.observation.during(Phase.LOAD)), scenario.latency_bound
    if not steps:
        return Detection(inconclusive=() if bound is None else (KIND,))
    notes = [str(step) for step in steps]
    best = max((step for step in steps if step.keeps(bound)), key=lambda s: s.rate, default=None)
    if best is None:
        if bound is None:
            return Detection(warnings=(f"the runtime does not keep up: {steps[0]}",))
        message = f"the bound is {bound * 1000:g} ms, but {steps[0]}"
        advice = "Lower the rate, add lanes or threads, or use a smaller model."
        return Detection(findings=(Finding(kind=KIND, message=message, advice=advice),))
    if scenario.ramp:
        notes.insert(0, f"the highest rate that was kept is {best.rate:,.1f} a second")
    if bound is not None and (more := _FEWEST_FOR_P99 - best.response.count) > 0:
        notes.append(f"a 99th percentile needs {plural(more, 'more request')}")
        return Detection(notes=tuple(notes), inconclusive=(KIND,))
    return Detection(notes=tuple(notes))
