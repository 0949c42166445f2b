"""Bisecting over cases: which failures count, and how often a case must pass."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.analysis.statistics.bisection import Answer, Boundary, first_bad, passes_needed
from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.target import Target
from harness.config.reader import read
from harness.config.suites import find, scenario_of
from harness.core.case import Case
from harness.core.errors import UsageError
from harness.core.figures import plural
from harness.core.record import Record
from harness.core.result import Status
from harness.core.scenario import ONCE, Scenario, Suite
from harness.scheduler.cancel import CancelledError

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Method:
    """How a candidate is tried."""

    suite: str | Path = "stress"
    scenario: str | None = None  # None: each sample once
    duration: float = 3
    attempts: int = 30
    confidence: float = 0.99


class _NoVerdictError(Exception):
    """The run was interrupted or the lab failed. Its results say which."""


class Search:
    """The first case that is run is the bad one, and it shows what the failure looks like."""

    def __init__(self, session: Session, case: Case, method: Method) -> None:
        self.session, self.case, self._method = session, case, method
        self.sentences: list[str] = []  # of the conclusion
        self.kinds: set[str] = set()  # of the failure
        self._runs: Counter[str] = Counter()
        self._bad: Case | None = None

    def first_bad(self, names: Sequence[str], case_at: Callable[[int], Case]) -> Boundary | None:
        """`case_at` may raise `UsageError` for a candidate that cannot be made."""

        def run(index: int) -> Answer:
            try:
                answer = self._run(case_at(index))
            except UsageError:
                if not self.kinds:
                    raise
                answer = Answer.UNTESTABLE
            log.info("%s: %s", names[index], answer.name.lower())
            return answer

        method = self._method
        return first_bad(len(names), run, confidence=method.confidence, attempts=method.attempts)

    def fails(self, case: Case, like: Boundary) -> bool:
        """Whether the case fails within as many runs as would clear it."""
        runs = passes_needed(like.failures, like.runs, 1 - self._method.confidence)
        answers = (self._run(case) for _ in range(runs))
        return next((it for it in answers if it != Answer.PASSED), None) == Answer.FAILED

    def evidence(self, boundary: Boundary, names: Sequence[str]) -> str:
        """What the boundary rests on, in words."""
        text = (
            f"The failure ({', '.join(sorted(self.kinds))}) showed in {boundary.failures} of "
            f"{plural(boundary.runs, 'run')} from there on"
        )
        if boundary.good is not None:
            text += (
                f", and in none of {boundary.passes} just before, at {names[boundary.good]}: "
                f"{self._method.confidence * 100:g}% confidence"
            )
        if unsure := names[0 if boundary.good is None else boundary.good + 1 : boundary.bad]:
            text += f". These could not be tested, and may be the first: {'; '.join(unsure)}"
        return f"{text}."

    def _run(self, case: Case) -> Answer:
        self._bad = self._bad or case
        (result,) = self.session.execute([case.but(repeat=self._runs[case.id])])
        self._runs[case.id] += 1
        if self.session.cancel.is_set() or result.status == Status.ERROR:
            raise _NoVerdictError
        if result.status == Status.PASS:
            return Answer.PASSED
        kinds = {finding.kind for finding in result.findings}
        if case == self._bad:
            if result.status == Status.SKIP:
                raise _NoVerdictError
            self.kinds |= kinds
        return Answer.FAILED if kinds & self.kinds else Answer.UNTESTABLE


def bisect(
    target: Target, settings: Settings, method: Method, strategy: Callable[[Search], None]
) -> Record:
    """Run `strategy`, and write the report that opens with what it found."""
    if len(set(target.device)) != 1:
        raise UsageError("bisect runs on one device. Give --device once.")
    if not 0 < method.confidence < 1:
        raise UsageError("--confidence lies between 0 and 1, like 0.99.")
    scenario = _scenario(method)
    with open_session("bisect", settings) as session:
        search = Search(session, target.cases(session, scenario)[0], method)
        try:
            strategy(search)
            if not search.kinds:
                search.sentences.append(
                    f"There is nothing to bisect: {plural(method.attempts, 'run')} showed no "
                    "failure. For one that needs load or is rare, give --scenario or --attempts."
                )
        except (_NoVerdictError, CancelledError):
            if search.kinds:
                search.sentences.append("The search was cut short, by a signal or a lab fault.")
        return session.finish(*search.sentences)


def _scenario(method: Method) -> Scenario:
    if method.scenario is None:
        return ONCE
    suite = read(find(method.suite), Suite)
    return scenario_of(suite, method.scenario).but(duration=method.duration)
