"""A case's result, put together from what each step found."""

from collections.abc import Sequence
from datetime import UTC, datetime

from harness.analysis.verdict import Ending, LabFault, NotStarted, decide
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.result import Judgement, Provenance, Result
from harness.core.scrubbing import scrubbed
from harness.scheduler.observe.attempt import Attempt


class Lost(Frozen):
    """An attempt at a case that a lab fault cut short. It stays in the case's result."""

    warning: str
    logs: tuple[str, ...] = ()


def result_of(
    case: Case,
    known: Provenance,
    ending: Ending,
    attempt: Attempt | None = None,
    lost: Sequence[Lost] = (),
    logs: Sequence[str] = (),
    *,
    interrupted: bool = False,
) -> Result:
    judgement = ending if isinstance(ending, Judgement) else Judgement()
    judgement = judgement.but(warnings=(*(each.warning for each in lost), *judgement.warnings))
    verdict = decide(
        judgement if isinstance(ending, Judgement) else ending, case.expect, interrupted=interrupted
    )
    if attempt and attempt.state and known.fingerprint:
        known = known.but(fingerprint=known.fingerprint.on(attempt.state))
    now, tries = datetime.now(UTC), int(not isinstance(ending, LabFault | NotStarted))
    result = Result(
        **dict(judgement.but(findings=verdict.findings)),
        **dict(known.but(facts=attempt.facts) if attempt else known),
        case=case,
        outcome=verdict.outcome,
        status=verdict.status,
        reason=verdict.reason,
        started=attempt.started if attempt else now,
        ended=attempt.ended if attempt else now,
        attempts=len(lost) + (attempt.tries if attempt else tries),
        pushed_bytes=attempt.pushed_bytes if attempt else 0,
        logs=(*logs, *(log for each in lost for log in each.logs)),
    )
    return scrubbed(result)
