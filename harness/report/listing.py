"""The list of runs, for people and for programs."""

from collections.abc import Sequence

from harness.core.figures import moment, plural
from harness.core.result import Status
from harness.report.summary import run_fields
from harness.report.text import columns
from harness.report.wording import tally
from harness.store.results import ListedRun

# What a stored result stands for, where the run's own report counts something else.
_COUNTED = {"bench": "process start", "signoff": "new case"}


def entry(listing: ListedRun) -> dict[str, object]:
    return {
        "id": listing.run.id,
        **run_fields(listing.run),
        "verdict": listing.verdict,
        "emulated": listing.emulated,
        "cases": {status: listing.counts[status] for status in Status},
        **{f"{axis}s": names for axis, names in listing.names.items()},
    }


def lines(listings: Sequence[ListedRun]) -> list[str]:
    return columns([("run", "started", "verdict", "cases", "command"), *map(_row, listings)])


def counted(listing: ListedRun) -> str:
    """`2 failed, 5 passed`, with what was counted where that is not the report's cases."""
    noun, total = _COUNTED.get(listing.run.kind), listing.counts.total()
    if not total:
        return f"no {noun or 'case'}"
    return f"{plural(total, noun)}: {tally(listing.counts)}" if noun else tally(listing.counts)


def _row(listing: ListedRun) -> tuple[str, ...]:
    run = listing.run
    marks = {
        "emulated": listing.emulated,
        "interrupted": run.interrupted,
        "unfinished": not run.ended,
    }
    cases = [counted(listing), *(f"({mark})" for mark, holds in marks.items() if holds)]
    return run.id, moment(run.started), listing.verdict, " ".join(cases), run.command
