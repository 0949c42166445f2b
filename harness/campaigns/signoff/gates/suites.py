"""Every required case has passed against an independent golden, and nothing has failed."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.campaigns.signoff.evidence import FAILED, Stored
from harness.campaigns.signoff.failures import CountedFailure
from harness.campaigns.signoff.required import has_worked, is_expected_failure, settling
from harness.campaigns.signoff.review import Assessment, Review
from harness.campaigns.signoff.rule import could_not_start
from harness.core.case import Case
from harness.core.signoff import GateState
from harness.core.workload import GoldenKind
from harness.report.wording import listed

SELF_GOLDEN = "self-golden"
SKIPPED = "skipped"

_PASSED, _SKIPPED = "passed", "do not apply"
_MEND = (
    "Mend it; or if the lab or a mistake caused it, use `harness retract RUN CASE --reason ...`."
)
_CURES = (
    "Give the catalog the source that it was made from, or goldens or labels for its samples; "
    f"or add a waiver with gate: suites and kinds: [{SELF_GOLDEN}]."
)


def suites(review: Review) -> Iterator[Assessment]:
    yield from _failures(review)
    deliverable = review.deliverable
    required = deliverable.required
    found = [(case, settling(review.evidence, case)) for case in required]
    ended = [(case, stored) for case, stored in found if stored]
    failed = {each.case.id for each in review.failures.counted}
    if missing := [case for case, stored in found if not stored]:
        names = listed(map(deliverable.title, missing))
        message = f"{len(missing)} of {len(required)} cases have no checked result: {names}"
        yield review.lacking(message, missing)
        return
    counts = Counter(_ending(case, stored, failed) for case, stored in ended)
    shipped = [it for case, it in ended if deliverable.is_as_shipped(case)]
    worked = [stored for stored in shipped if has_worked(stored.result)]
    if passed := counts.pop(_PASSED, 0) if worked else 0:
        rest = "".join(f", {count} {words}" for words, count in counts.items())
        message = ". ".join([f"{passed} of {len(required)} cases passed{rest}", *deliverable.notes])
        yield Assessment(GateState.MET, message)
    elif not any(each.ships for each in review.failures.counted):
        reasons = dict.fromkeys(filter(None, (it.result.reason.rstrip(".") for it in shipped)))
        yield Assessment(GateState.UNPROVEN, ". ".join(["no case could run", *reasons]))
    if worked and all(it.result.golden_kind != GoldenKind.INDEPENDENT for it in worked):
        message = f"the artifact was only ever compared with itself. {_CURES}"
        cases = [each.ref for each in worked]
        yield Assessment(GateState.UNPROVEN, message, kind=SELF_GOLDEN, cases=cases)
    for case, stored in ended:
        result = stored.result
        idle = not has_worked(result) and result.status not in FAILED
        if idle and case.scenario.name in review.policy.must_run:
            why = result.reason or "its fault took no effect"
            message = f"{deliverable.title(case)} must run, and was skipped: {why}"
            again = [] if stored.row.run == review.evidence.run else [case]
            yield Assessment(GateState.UNPROVEN, message, again, kind=SKIPPED, cases=[stored.ref])


def _failures(review: Review) -> Iterator[Assessment]:
    """A check for each kind, so that a waiver can excuse one. A later pass excuses none."""
    run = review.evidence.run
    by_kind: dict[str, list[CountedFailure]] = defaultdict(list)
    for failure in review.failures.counted:
        for kind in failure.kinds:
            by_kind[kind].append(failure)
    for kind, failures in by_kind.items():
        findings = failures[0].result.findings
        detail = next((f": {each.message}" for each in findings if each.kind == kind), "")
        names = listed(review.deliverable.title(each.result.case) for each in failures)
        cases = [each.ref for each in failures]
        message = f"{kind} in {names}{detail}"
        again = [it.case for it in failures if could_not_start(it.result) and it.ref.run != run]
        yield Assessment(GateState.FAILED, message, again, kind=kind, cases=cases, next_step=_MEND)


def _ending(case: Case, stored: Stored, failed: set[str]) -> str:
    if case.id in failed:
        return "failed"
    if stored.result.status in FAILED:
        expected = is_expected_failure(case, stored.result)
        return "failed as expected" if expected else "failed"
    return _PASSED if has_worked(stored.result) else _SKIPPED
