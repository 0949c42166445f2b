"""Whatever does not work now did not work in the last release either."""

from collections.abc import Iterator

from harness.campaigns.signoff.last_release import obstacle
from harness.campaigns.signoff.required import has_worked, settling
from harness.campaigns.signoff.review import Assessment, Review
from harness.core.result import Result, Status
from harness.core.signoff import GateState
from harness.report.wording import listed


def regression(review: Review) -> Iterator[Assessment]:
    """Once it has started, the last release need only run what the build does not pass."""
    if not review.gates.regression:
        return
    if in_the_way := obstacle(review):
        yield in_the_way
        return
    assert review.last_release
    evidence, title, release = review.evidence, review.deliverable.title, review.last_release.spec
    required = [(case, settling(evidence, case)) for case in review.deliverable.required]
    suspects = {
        **{case.id: (case, it.ref) for case, it in required if it and _is_lost(it.result)},
        **{each.case.id: (each.case, each.ref) for each in review.failures.counted},
    }
    broken, unknown = {}, []
    for case, ref in suspects.values():
        twin = review.on_last_release(case)
        if not (before := next(evidence.of_case(twin), None)):
            unknown.append(twin)
        elif has_worked(before.result):
            broken[ref] = title(case)
    if broken:
        message = f"worked in {release}, and no longer: {listed(broken.values())}"
        yield Assessment(GateState.FAILED, message, cases=[*broken], compared=True)
    elif unknown:
        yield review.lacking(f"{release} has not run {listed(map(title, unknown))}", unknown)
    elif not all(stored or case.id in suspects for case, stored in required):
        yield Assessment(GateState.UNPROVEN, "the suites have not all run")
    else:
        yield Assessment(GateState.MET, f"none since {release}", compared=True)


def _is_lost(result: Result) -> bool:
    """A worker that cannot be guarded has lost nothing that an app would miss."""
    return not (has_worked(result) or (result.status == Status.SKIP and result.case.scenario.guard))
