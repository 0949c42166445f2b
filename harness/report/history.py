"""Cases over a row of runs, each as stretches of one outcome."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from harness.analysis.matrix.changes import UNTESTED, WORKING
from harness.core.result import Outcome, Status
from harness.core.run import Run
from harness.report.wording import MARKS
from harness.store.results import Brief

Mark = tuple[Outcome, bool] | None
"""An outcome, and whether it is a failure that was expected. None: the run lacked the case."""


class Stretch(NamedTuple):
    outcome: Outcome | None
    is_expected: bool
    runs: Sequence[Run]

    def label(self, share: float) -> str:
        """As much of its mark as fits in this share of a strip, on a phone."""
        assert self.outcome
        mark = MARKS[self.outcome]
        if share < 0.2:
            return "" if self.outcome in UNTESTED else mark[0]
        return f"{mark} (expected)" if self.is_expected and share > 0.5 else mark


class Strip(NamedTuple):
    case: str  # its id
    label: str
    stretches: list[Stretch]  # oldest first

    @property
    def is_steady(self) -> bool:
        return len({it.outcome for it in self.stretches} - {None, Outcome.NOT_RUN}) <= 1

    @property
    def latest(self) -> Stretch:
        """The last in which the case was tried; if it never was, the last that had it."""
        had = [stretch for stretch in reversed(self.stretches) if stretch.outcome]
        return next((it for it in had if it.outcome is not Outcome.NOT_RUN), had[0])

    @property
    def is_failing(self) -> bool:
        return self.latest.outcome not in WORKING | UNTESTED and not self.latest.is_expected

    @property
    def since(self) -> Run:
        """The run since which the case has done the same, whenever it was tried."""
        since = self.latest.runs[0]
        for stretch in reversed(self.stretches):
            if stretch.outcome is self.latest.outcome:
                since = stretch.runs[0]
            elif stretch.outcome not in (None, Outcome.NOT_RUN):
                break
        return since


def strip(case: str, label: str, runs: Sequence[Run], marks: Iterable[Mark]) -> Strip:
    alike = groupby(zip(marks, runs, strict=True), lambda pair: pair[0] or (None, False))
    stretches = [Stretch(it[0], it[1], [run for _, run in same]) for it, same in alike]
    return Strip(case, label, stretches)


def mark(brief: Brief | None) -> Mark:
    return brief and (brief.outcome, brief.status is Status.XFAIL)


def marks_in(strips: Iterable[Strip]) -> tuple[set[Outcome | None], ...]:
    """The outcomes that a legend must explain: all, those seen expected, and those seen not."""
    seen = {(stretch.outcome, stretch.is_expected) for each in strips for stretch in each.stretches}
    expected, others = ({it for it, flag in seen if flag is wanted} for wanted in (True, False))
    return expected | others, expected, others
