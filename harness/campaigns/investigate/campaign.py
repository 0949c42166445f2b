"""Reruns a failure with one factor changed at a time, then shrinks it."""

import logging
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from harness.campaigns.investigate.experiments import (
    Tally,
    control,
    experiment,
    shows,
)
from harness.campaigns.investigate.factors import factors_of
from harness.campaigns.investigate.replay import SMALLEST, changes_since, kind_of, pick
from harness.campaigns.investigate.shrinking import shrink
from harness.campaigns.session import Session, Settings, open_session
from harness.core.case import Case
from harness.core.details import Bearing, Experiment, Investigation
from harness.core.errors import UsageError
from harness.core.figures import plural
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.store.results import Store

log = logging.getLogger(__name__)

_TRIES = 2  # of a candidate for the smallest case
_HEADINGS = {
    Bearing.NEEDED: "Needed",
    Bearing.RULED_OUT: "Ruled out",
    Bearing.UNDECIDED: "Undecided",
}


class _CutOff(BaseException):
    """The lab failed or the user interrupted. Not an `Exception`, which hypothesis would shrink."""


def investigate(
    run: str,
    name: str | None,
    settings: Settings,
    *,
    duration: float | None = None,
    most_runs: int = 20,
    shrinking: bool = True,
) -> Record:
    failure = pick(Store().record(run), name)
    if not (kind := kind_of(failure)):
        raise UsageError(f"{failure.case.id} did not fail, so there is nothing to investigate.")
    scenario = failure.case.scenario
    scenario = scenario.but(
        duration=scenario.duration if duration is None else duration,
        checks=[check for check in scenario.checks if check == kind],  # others would only distract
    )
    case = failure.case.but(scenario=scenario, reruns=0, expect=None, repeat=0)
    with open_session("investigate", settings) as session:
        investigation = _Investigation(session, failure.but(case=case), kind, most_runs)
        with suppress(_CutOff):
            investigation.vary()
            if shrinking and investigation.usual.failures:
                investigation.shrink()
        found = Investigation(failure=kind, experiments=investigation.experiments)
        return session.finish(*investigation.conclusions, details=found)


@dataclass
class _Investigation:
    """What has been learnt so far, which stands even if the rest is cut off."""

    session: Session
    failure: Result
    kind: str
    most_runs: int
    usual: Tally = field(default=Tally(0, 0))
    experiments: list[Experiment] = field(default_factory=list)
    conclusions: list[str] = field(default_factory=list)
    _runs: Counter[str] = field(default_factory=Counter)

    def vary(self) -> None:
        case = self.failure.case
        self.usual = control(case, self.kind, self._attempt, self.most_runs)
        self.conclusions.append(
            f"{self.kind} showed in {self.usual.failures} of {plural(self.usual.runs, 'rerun')} "
            f"of {case.id}."
        )
        if not self.usual.failures:
            self.conclusions.append("So no factor can be tested. Try a longer --duration.")
            return
        for factor in factors_of(self.failure):
            found = experiment(factor, case, self.kind, self.usual, self._attempt, self.most_runs)
            self.experiments.append(found)
            self.conclusions.append(f"{_HEADINGS[found.bearing]}: {found.factor}; {found.message}.")

    def shrink(self) -> None:
        log.info("looking for the smallest case that still fails")
        factors = factors_of(self.failure)
        names = {each.factor for each in self.experiments if each.bearing == Bearing.NEEDED}
        needed = [factor for factor in factors if factor.name in names]
        # A failure that always came must still always come; one that came sometimes, sometimes.
        enough = all if self.usual.failures == self.usual.runs else any

        def fails(candidate: Case) -> bool:
            results = (self._run(self.session.probe, candidate) for _ in range(_TRIES))
            return enough(shows(result, self.kind) for result in results)

        smallest = shrink(self.failure.case, factors, needed, fails)
        self._attempt(smallest.but(scenario=smallest.scenario.but(name=SMALLEST, description="")))
        command = shlex.join(["harness", "repro", self.session.run.id, SMALLEST])
        self.conclusions.append(f"Smallest case: {_in_words(smallest)}. Replay it with: {command}")

    def _attempt(self, case: Case) -> Result:
        result = self._run(self.session.execute, case.but(repeat=self._runs[case.id]))
        if not self._runs:
            self.conclusions += changes_since(self.failure, result)
        self._runs[case.id] += 1
        return result

    def _run(self, run: Callable[[Sequence[Case]], list[Result]], case: Case) -> Result:
        results = run([case])
        if self.session.cancel.is_set():
            raise _CutOff
        if results[0].status == Status.ERROR:
            self.conclusions.append(f"The lab failed, so this is unfinished: {results[0].reason}")
            raise _CutOff
        return results[0]


def _in_words(case: Case) -> str:
    """In the keys of a suite and the flags of a command, so that it can be typed."""
    unsaid = {"name", "description", "share", "checks", "lanes", "duration"}
    scenario = case.scenario
    fields = {
        "lanes": scenario.lanes,
        "duration": f"{scenario.duration:.3g}s",
        **scenario.model_dump(mode="json", exclude=unsaid, exclude_defaults=True),
    }
    keys = ", ".join(f"{key}: {value}".replace("'", "") for key, value in fields.items())
    options = {"build", "converter", "precision", "place", "threads"}
    flags = case.model_dump(mode="json", include=options, exclude_defaults=True)
    return " ".join((f"{{{keys}}}", *(f"--{flag} {value}" for flag, value in flags.items())))
