"""The list of runs, for people and for programs."""

from collections.abc import Sequence

from harness.core.figures import moment
from harness.core.result import Status
from harness.report.text import columns
from harness.report.wording import tally
from harness.store.results import Listing


def entry(listing: Listing) -> dict[str, object]:
    return {
        **listing.run.model_dump(mode="json", exclude={"ruling"}),
        "verdict": listing.run.verdict(listing.counts.keys()),
        "emulated": listing.emulated,
        "cases": {status: listing.counts[status] for status in Status},
    }


def lines(listings: Sequence[Listing]) -> list[str]:
    return columns([("run", "started", "verdict", "cases", "command"), *map(_row, listings)])


def _row(listing: Listing) -> tuple[str, ...]:
    run = listing.run
    marks = {
        "emulated": listing.emulated,
        "interrupted": run.interrupted,
        "unfinished": not run.ended,
    }
    cases = [
        tally(listing.counts) or "none",
        *(f"({mark})" for mark, holds in marks.items() if holds),
    ]
    verdict = run.verdict(listing.counts.keys())
    return run.id, moment(run.started), verdict, " ".join(cases), run.command
