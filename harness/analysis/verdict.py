"""The verdict on a case. No other module makes an outcome or a status."""

from typing import NamedTuple

from harness.core.case import Expectation
from harness.core.data import Frozen
from harness.core.errors import LabError
from harness.core.finding import Finding
from harness.core.result import Judgement, Outcome, Result, Status, Symptom

FAILURES = frozenset(
    {Outcome.REFUSED, Outcome.CRASHED, Outcome.DEGRADED, Outcome.FELL_BACK, Outcome.WRONG}
)
FLAKY = "flaky"
INTERRUPTED = "the run was interrupted"

# The worst comes first. A finding with none of these symptoms is a degradation.
_OUTCOMES = {
    Symptom.WRONG_ANSWER: Outcome.WRONG,
    Symptom.DEATH: Outcome.CRASHED,
    Symptom.ERROR: Outcome.REFUSED,
    Symptom.FALL_BACK: Outcome.FELL_BACK,
}


class NotApplicable(Frozen):
    """The combination cannot exist."""

    reason: str


class NotStarted(Frozen):
    """The run was stopped, or its time was up."""

    reason: str


class LabFault(Frozen):
    """A `LabError`, as data."""

    kind: str
    message: str
    log: str = ""

    @classmethod
    def of(cls, error: LabError) -> "LabFault":
        return cls(kind=error.kind, message=str(error), log=error.log)

    def error(self) -> LabError:
        return LabError(self.message, kind=self.kind, log=self.log)


Ending = Judgement | NotApplicable | NotStarted | LabFault


class CaseVerdict(NamedTuple):
    outcome: Outcome
    status: Status
    reason: str = ""
    findings: tuple[Finding, ...] = ()


def decide(ending: Ending, expect: Expectation | None, *, interrupted: bool = False) -> CaseVerdict:
    """What a case came to, from how it ended and what its suite expects."""
    failed = isinstance(ending, Judgement) and ending.findings
    if interrupted and not failed:  # it has not shown what it set out to show
        return CaseVerdict(Outcome.NOT_RUN, Status.SKIP, INTERRUPTED)
    match ending:
        case NotStarted():
            return CaseVerdict(Outcome.NOT_RUN, Status.SKIP, ending.reason)
        case NotApplicable():
            return CaseVerdict(Outcome.NOT_APPLICABLE, Status.SKIP, ending.reason)
        case LabFault():
            fault = Finding(kind=ending.kind, message=ending.message)
            return CaseVerdict(Outcome.NOT_RUN, Status.ERROR, ending.message, (fault,))
    if ending.lacks:
        reason = f"the worker does not declare {', '.join(ending.lacks)}"
        return CaseVerdict(Outcome.NOT_APPLICABLE, Status.SKIP, reason)
    outcome = _outcome(ending)
    status = _status(outcome, ending.findings, expect)
    return CaseVerdict(outcome, status, expect.reason if expect else "", ending.findings)


def status_of(expect: Expectation | None, result: Result) -> Status:
    """A stored result's status under another suite's expectation."""
    if result.outcome in (Outcome.NOT_APPLICABLE, Outcome.NOT_RUN):
        return result.status
    return _status(result.outcome, result.findings, expect)


def flakiness(first: Judgement, again: Judgement) -> Finding | None:
    """The finding for a case that failed, and then did something else."""
    if _answer(again) == _answer(first):
        return None
    return Finding(
        kind=FLAKY,
        message=f'the outcome was "{_answer(first)}", and "{_answer(again)}" on a rerun',
        advice="A failure that comes only sometimes is still a failure. Investigate it.",
    )


def _outcome(judgement: Judgement) -> Outcome:
    if not judgement.findings:
        return Outcome.WARNING if judgement.warnings else Outcome.WORKS
    shown = (outcome for symptom, outcome in _OUTCOMES.items() if symptom in judgement.symptoms)
    return next(shown, Outcome.DEGRADED)


def _status(outcome: Outcome, findings: tuple[Finding, ...], expect: Expectation | None) -> Status:
    if outcome not in FAILURES:
        return Status.XPASS if expect else Status.PASS
    kinds = {finding.kind for finding in findings}
    if not expect or FLAKY in kinds:
        return Status.FAIL
    return Status.XFAIL if kinds <= set(expect.kinds or kinds) else Status.FAIL


def _answer(judgement: Judgement) -> str:
    """A refusal has one reason, whereas one defect may crash or corrupt in many ways."""
    outcome = decide(judgement, None).outcome
    return f"{outcome}: {judgement.findings[0].kind}" if outcome == Outcome.REFUSED else outcome
