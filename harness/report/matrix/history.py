"""Each cell's outcome over the nights, as stretches of one outcome."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from harness.analysis.matrix.changes import Past
from harness.core.result import Outcome, Result


class Row(NamedTuple):
    number: int  # its place among the run's results
    result: Result
    stretches: list[tuple[Outcome | None, int]]  # None: the cell was not in those runs
    steady: bool


def rows(results: Sequence[Result], past: Past) -> list[Row]:
    found = []
    for number, result in enumerate(results):
        outcomes = (*past.history.get(result.case.id, [None] * len(past.nights)), result.outcome)
        stretches = [(outcome, len(list(nights))) for outcome, nights in groupby(outcomes)]
        steady = len(set(outcomes) - {None, Outcome.NOT_RUN}) <= 1
        found.append(Row(number, result, stretches, steady))
    return found
