"""Taking back a failure that was the lab's mistake or the user's. Nothing is deleted."""

from datetime import UTC, datetime

from harness.campaigns.signoff.evidence import FAILED
from harness.core.errors import UsageError
from harness.core.signoff import Retraction
from harness.report.wording import listed
from harness.scheduler.leases.lease import current_user
from harness.store.evidence import EvidenceStore
from harness.store.results import Store


def retract(run: str, case: str | None, reason: str) -> list[Retraction]:
    """Retracts a run's failures, or the one that `case` names by its id or by a part of it.

    Gives the retractions that stand for them: one that was made earlier stays as it is.
    """
    if not reason.strip():
        raise UsageError("--reason: say what the mistake was. Every sign-off will print it.")
    store = Store()
    # A folder may be a copy of a run that this database has never had.
    record = store.record(store.record(run).run.id)
    failed = [result.case.id for result in record.results if result.status in FAILED]
    if not failed:
        raise UsageError(f"{record.run.id} has no failure to retract.")
    chosen = failed if case is None else [_named(case, failed, record.run.id)]
    made = {"run": record.run.id, "reason": reason, "user": current_user()}
    retractions = [Retraction(**made, case=each, made=datetime.now(UTC)) for each in chosen]
    return EvidenceStore(store).retract(retractions)


def _named(case: str, failed: list[str], run: str) -> str:
    by_scenario = [each for each in failed if each.endswith(f"/{case}")]
    found = [case] if case in failed else by_scenario or [it for it in failed if case in it]
    if len(found) != 1 or not case.strip():
        problem = "several failures" if found else "no failure"
        raise UsageError(
            f'"{case}" names {problem} of {run}. Name one: {listed(found or failed, 8, "or")}.'
        )
    return found[0]
