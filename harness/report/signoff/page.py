"""A sign-off's page."""

from harness.core.record import Record
from harness.core.run import Excerpt
from harness.core.signoff import GateState, Signoff
from harness.report.links import Links
from harness.report.pages import render
from harness.report.signoff import story

_MOST_CASES = 6  # shown for one check


def signoff_page(record: Record, signoff: Signoff, links: Links) -> str:
    stored = {
        (excerpt.run.id, result.case.id): (excerpt.run, result)
        for excerpt in (*signoff.evidence, Excerpt(run=record.run, results=record.results))
        for result in excerpt.results
    }
    named = ((ref.run, ref.case) for check in signoff.checks for ref in check.cases[:_MOST_CASES])
    behind = [key for key in dict.fromkeys(named) if key in stored]
    blocking = [check for check in signoff.checks if check.blocks]
    return render(
        "signoff.html",
        links,
        record=record,
        signoff=signoff,
        story=story,
        blocking=sorted(blocking, key=lambda check: check.standing != GateState.FAILED),
        behind={key: (number, *stored[key]) for number, key in enumerate(behind)},
        most_cases=_MOST_CASES,
        results=[result for excerpt in signoff.evidence for result in excerpt.results],
    )
