"""The rate of failure is bounded: per inference, per load and per process start.

Inferences in one process are not independent, so all three are needed.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.analysis.statistics.binomial import upper_bound
from harness.campaigns.signoff.gates.growth import INFERENCES, LOADS, is_plain
from harness.campaigns.signoff.rates import as_percent, state_of_rate
from harness.campaigns.signoff.review import Assessment, Review
from harness.campaigns.signoff.rule import alike
from harness.core.case import Case
from harness.core.metrics import Metrics
from harness.core.result import Outcome, Result
from harness.core.scenario import Scenario

_STARTS = Scenario(name="starts", restart_every=1)
_FIRST_TRY = 3  # seconds, before the pace of a scenario is known
_LONGEST_CASE = 600  # so that an interrupted sign-off keeps most of its work


class _Unit(NamedTuple):
    key: str
    noun: str
    scenario: Scenario  # what makes such trials fastest
    trials: Callable[[Metrics], int]
    failures: Callable[[Result], int]  # in a case that failed


def _failed_inferences(result: Result) -> int:
    """The wrong answers, and those that a process which died outside a load took with it."""
    metrics = result.metrics
    processes = metrics.failed_processes if metrics.wrong else _failed_processes(result)
    return metrics.wrong + max(processes - metrics.failed_loads, 0)


def _failed_processes(result: Result) -> int:
    answered = result.outcome in (Outcome.DEGRADED, Outcome.FELL_BACK)
    return max(result.metrics.failed_processes, not answered and result.metrics.process_starts > 0)


_UNITS = (
    _Unit("per_inference", "inferences", INFERENCES, lambda m: m.checked, _failed_inferences),
    _Unit("per_load", "loads", LOADS, lambda m: m.loads, lambda r: r.metrics.failed_loads),
    _Unit("per_process", "process starts", _STARTS, lambda m: m.process_starts, _failed_processes),
)


def failure_rate(review: Review) -> Iterator[Assessment]:
    if not (limits := review.gates.failure_rate):
        return
    ours = [it for it in review.failures.counted if it.ships and is_plain(it.result.case.scenario)]
    failed = [result for each in ours for result in review.evidence.cite(each.rows)]
    for unit in _UNITS:
        said = _bounded(review, unit, getattr(limits, unit.key), failed)
        yield said._replace(cases=[each.ref for each in ours if unit.failures(each.result)])


def _bounded(review: Review, unit: _Unit, limit: float, failed: Sequence[Result]) -> Assessment:
    """Every failure counts, and as many of the newest runs as the bound needs."""
    confidence = review.policy.confidence
    failures = sum(map(unit.failures, failed))
    trials = max(sum(unit.trials(result.metrics) for result in failed), failures)
    passed = []
    for run in review.evidence.passes_by_run(review.deliverable.base, is_plain):
        checked = [result for result in run if result.metrics.checked]
        passed += checked
        trials += sum(unit.trials(result.metrics) for result in checked)
        if upper_bound(failures, trials, confidence) <= limit:
            break
    state, more = state_of_rate(failures, trials, limit, confidence)
    bound = upper_bound(failures, trials, confidence)
    message = (
        f"{failures:,} of {trials:,} {unit.noun} failed: at most {as_percent(bound)} at "
        f"{as_percent(confidence)} confidence, and the limit is {as_percent(limit)}"
    )
    if not trials:
        message = f"no {unit.noun} yet, and the limit is {as_percent(limit)}"
    if more:
        message += f". {more:,} more are needed, with no failure"
    # After a failure, running until the bound looks good would make it a false one.
    wanted = _more(review, unit, more, passed) if more and not failures else ()
    return Assessment(state, message, wanted, more_needed=more)


def _more(review: Review, unit: _Unit, trials: int, results: Sequence[Result]) -> list[Case]:
    """Cases that should make this many trials, at the pace seen so far."""
    earlier = [r.metrics for r in results if alike(r.case.scenario, unit.scenario)]
    done, spent = sum(map(unit.trials, earlier)), sum(metrics.seconds for metrics in earlier)
    seconds = 1 + 1.2 * trials * spent / done if done else _FIRST_TRY
    count = math.ceil(seconds / _LONGEST_CASE)
    case = review.deliverable.case(unit.scenario.but(duration=seconds / count))
    return [case.but(repeat=index) for index in range(count)]
