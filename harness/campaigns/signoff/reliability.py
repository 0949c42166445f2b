"""The gates that take many trials: the rate of failure, and growth."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.analysis.statistics.binomial import lower_bound, more_needed, upper_bound
from harness.campaigns.signoff.evidence import FAILED, PASSED, Assessment, Dossier, alike
from harness.core.case import Case
from harness.core.metrics import Metrics
from harness.core.result import Outcome, Result
from harness.core.scenario import Check, Scenario
from harness.core.signoff import Gate, GateState

_GROWTH = (Check.MEMORY_LEAK, Check.DESCRIPTOR_LEAK, Check.THREAD_LEAK)
_INFERENCES = Scenario(name="inferences", checks=_GROWTH)
_LOADS = Scenario(name="loads", reload_every=1, checks=_GROWTH)
_STARTS = Scenario(name="starts", restart_every=1)

_FIRST_TRY = 3  # seconds, before the pace of a scenario is known
_LONGEST_CASE = 600  # so that an interrupted sign-off keeps most of its work
_LONGEST_WATCH = 120  # a detector that is still unsure then cannot read what it needs


class _Unit(NamedTuple):
    key: str
    noun: str
    scenario: Scenario  # what makes such trials fastest
    trials: Callable[[Metrics], int]
    failures: Callable[[Result], int]


def _failed_inferences(result: Result) -> int:
    """A process that died outside a load took an inference with it."""
    return result.metrics.wrong + max(_failed_processes(result) - result.metrics.failed_loads, 0)


def _failed_processes(result: Result) -> int:
    answered = result.outcome in (Outcome.DEGRADED, Outcome.FELL_BACK)
    failed = result.status in FAILED and not answered
    return max(result.metrics.failed_processes, failed and result.metrics.process_starts > 0)


_UNITS = (
    _Unit("per_inference", "inferences", _INFERENCES, lambda m: m.checked, _failed_inferences),
    _Unit("per_load", "loads", _LOADS, lambda m: m.loads, lambda r: r.metrics.failed_loads),
    _Unit("per_process", "process starts", _STARTS, lambda m: m.process_starts, _failed_processes),
)


def failure_rate(dossier: Dossier) -> Iterator[Assessment]:
    """Inferences in one process are not independent, so loads and starts are bounded too."""
    if not (limits := dossier.subject.gates.failure_rate):
        return
    results = _unprovoked(dossier)
    for unit in _UNITS:
        limit = getattr(limits, unit.key)
        failures = sum(map(unit.failures, results))
        trials = max(sum(unit.trials(result.metrics) for result in results), failures)
        standing, more = rate_standing(failures, trials, limit, dossier.confidence)
        bound = upper_bound(failures, trials, dossier.confidence)
        message = (
            f"{failures:,} of {trials:,} {unit.noun} failed: at most {percent(bound)} at "
            f"{percent(dossier.confidence)} confidence, and the limit is {percent(limit)}"
        )
        if not trials:
            message = f"no {unit.noun} yet, and the limit is {percent(limit)}"
        if more:
            message += f". {more:,} more are needed, with no failure"
        # After a failure, running until the bound looks good would make it a false one.
        wanted = _more(dossier, unit, more, results) if more and not failures else ()
        yield dossier.says(Gate.FAILURE_RATE, standing, message, wanted, more_needed=more)


def rate_standing(
    failures: int, trials: int, limit: float, confidence: float
) -> tuple[GateState, int | None]:
    """Whether a rate is shown to be under or over the limit, or else how many trials are short."""
    if upper_bound(failures, trials, confidence) <= limit:
        return GateState.MET, None
    if lower_bound(failures, trials, confidence) > limit:
        return GateState.FAILED, None
    return GateState.UNPROVEN, more_needed(failures, trials, limit, confidence)


def growth(dossier: Dossier) -> Iterator[Assessment]:
    """Each leak detector has reached a conclusion, over inferences and over loads."""
    if not dossier.subject.gates.growth:
        return
    results = _unprovoked(dossier)
    leaks = {f.kind: f.message for r in results for f in r.findings if f.kind in _GROWTH}
    for kind, message in leaks.items():
        yield dossier.says(Gate.GROWTH, GateState.FAILED, f"{kind}: {message}", kind=kind)
    doubts, wanted = [], []
    for scenario in (_INFERENCES, _LOADS):
        cleared = {
            kind
            for result in results
            if result.status in PASSED
            and bool(result.case.scenario.reload_every) == bool(scenario.reload_every)
            for kind in result.case.scenario.trend_checks
            if kind not in result.inconclusive
        }
        if unsure := [kind for kind in _GROWTH if kind not in cleared and kind not in leaks]:
            doubts.append(f"{', '.join(unsure)} over {scenario.name}")
            tried = [r.case.scenario.duration for r in results if alike(r.case.scenario, scenario)]
            if (duration := 2 * max([*tried, 5])) <= _LONGEST_WATCH:
                wanted.append(dossier.subject.case(scenario.but(duration=duration)))
    if doubts:
        message = f"no conclusive evidence on {'; nor on '.join(doubts)}"
        yield dossier.says(Gate.GROWTH, GateState.UNPROVEN, message, wanted)
    elif not leaks:
        message = "memory, descriptors and threads stay level, over inferences and over loads"
        yield dossier.says(Gate.GROWTH, GateState.MET, message)


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def _unprovoked(dossier: Dossier) -> list[Result]:
    """Results whose outputs were compared, with no fault, no misuse and no other model."""
    return [
        result
        for result in dossier.results
        if not ((it := result.case.scenario).faults or it.force or it.models)
        and (result.metrics.checked or result.status in FAILED)
    ]


def _more(dossier: Dossier, unit: _Unit, trials: int, results: Sequence[Result]) -> list[Case]:
    """Cases that should make this many trials, at the pace seen so far."""
    earlier = [r.metrics for r in results if alike(r.case.scenario, unit.scenario)]
    done, spent = sum(map(unit.trials, earlier)), sum(metrics.seconds for metrics in earlier)
    seconds = 1 + 1.2 * trials * spent / done if done else _FIRST_TRY
    count = math.ceil(seconds / _LONGEST_CASE)
    case = dossier.subject.case(unit.scenario.but(duration=seconds / count))
    return [case.but(repeat=index) for index in range(count)]
