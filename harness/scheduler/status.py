"""From what a runtime did, and what its suite expected, to a case's status."""

from harness.core.case import Case
from harness.core.finding import Finding
from harness.core.result import Judgement, Outcome, Status

FAILURES = frozenset(
    {Outcome.REFUSED, Outcome.CRASHED, Outcome.DEGRADED, Outcome.FELL_BACK, Outcome.WRONG}
)


def status_of(case: Case, judgement: Judgement) -> Status:
    if judgement.outcome in (Outcome.NOT_APPLICABLE, Outcome.NOT_RUN):
        return Status.SKIP
    if judgement.outcome not in FAILURES:
        return Status.XPASS if case.expect else Status.PASS
    kinds = {finding.kind for finding in judgement.findings}
    if not case.expect or "flaky" in kinds:
        return Status.FAIL
    return Status.XFAIL if kinds <= set(case.expect.kinds or kinds) else Status.FAIL


def flakiness(first: Judgement, again: Judgement) -> Finding | None:
    """The finding for a case that failed, and then did something else."""
    if again.outcome == Outcome.NOT_RUN or _answer(again) == _answer(first):
        return None
    return Finding(
        kind="flaky",
        message=f'the outcome was "{_answer(first)}", and "{_answer(again)}" on a rerun',
        advice="A failure that comes only sometimes is still a failure. Investigate it.",
    )


def _answer(judgement: Judgement) -> str:
    """A refusal has one reason, whereas one defect may crash or corrupt in many ways."""
    if judgement.outcome == Outcome.REFUSED and judgement.findings:
        return f"{judgement.outcome}: {judgement.findings[0].kind}"
    return judgement.outcome
