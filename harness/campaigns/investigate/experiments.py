"""Runs a case often enough to tell whether a change has made its failure go away."""

from collections.abc import Callable
from math import comb
from typing import NamedTuple

from harness.analysis.verdict import FAILURES
from harness.campaigns.investigate.factors import Factor
from harness.core.case import Case
from harness.core.details import Bearing, Experiment
from harness.core.errors import UsageError
from harness.core.result import Result, Stage

SIGNIFICANCE = 0.005
_ENOUGH_FAILURES = 5  # five of five against none of five is one chance in 252

RunCase = Callable[[Case], Result]


class Tally(NamedTuple):
    failures: int  # of the kind under investigation
    runs: int


def shows(result: Result, kind: str) -> bool:
    return any(finding.kind == kind for finding in result.findings)


def control(case: Case, kind: str, attempt: RunCase, most_runs: int) -> Tally:
    """How often the case fails as it is."""
    failures = runs = 0
    while failures < _ENOUGH_FAILURES and runs < most_runs:
        failures += shows(attempt(case), kind)
        runs += 1
    return Tally(failures, runs)


def experiment(
    factor: Factor, case: Case, kind: str, usual: Tally, attempt: RunCase, most_runs: int
) -> Experiment:
    """One failure without the factor rules it out. To call it needed takes many passes."""

    def ends(bearing: Bearing, message: str, **figures: object) -> Experiment:
        return Experiment(factor=factor.name, bearing=bearing, message=message).but(**figures)

    if not factor.is_in(case):
        return ends(Bearing.RULED_OUT, f"the case already fails {factor.change}")
    varied = factor.remove(case)
    varied = varied.but(scenario=varied.scenario.but(name=f"without-{factor.name}"))
    passes, others = 0, dict[str, None]()
    for runs in range(1, most_runs + 1):
        try:
            result = attempt(varied)
        except UsageError as error:  # such as a stamp that names no release
            return ends(Bearing.UNDECIDED, f"cannot be tried {factor.change}: {error}")
        if shows(result, kind):
            return ends(Bearing.RULED_OUT, f"it still fails {factor.change}", failures=1, runs=runs)
        if (
            result.failed_stage in (Stage.EXPORT, Stage.CONVERT)
            or not result.metrics.process_starts
        ):
            why = result.reason or "; ".join(finding.message for finding in result.findings)
            return ends(Bearing.UNDECIDED, f"cannot be tried {factor.change}: {why}", runs=runs)
        # A run that fails in another way may have ended before this failure could show.
        others |= dict.fromkeys(finding.kind for finding in result.findings)
        passes += result.outcome not in FAILURES
        if (chance := _by_chance(usual, passes)) <= SIGNIFICANCE:
            message = f"it passes {passes} of {runs} runs {factor.change} (p = {chance:.2g})"
            return ends(Bearing.NEEDED, message, runs=runs, p_value=chance)
        if not passes and runs == _ENOUGH_FAILURES:
            break
    instead = f"fails with {', '.join(others)} instead" if others else "that may be chance"
    message = f"it passes {passes} of {runs} runs {factor.change}, but {instead}"
    return ends(Bearing.UNDECIDED, message, runs=runs, p_value=chance)


def _by_chance(usual: Tally, passes: int) -> float:
    """Fisher's exact test: the chance that every failure would fall among the unchanged runs."""
    return comb(usual.runs, usual.failures) / comb(usual.runs + passes, usual.failures)
