"""The first bad one among ordered candidates, where a bad one may fail only sometimes.

A failure proves a candidate bad, but passes only suggest that it is good. So the search moves on
after a few passes, and only the candidate just before the boundary is run until it is sure. If that
one fails after all, the search goes on to its left.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

_FAILURES_TO_LEARN_FROM = 4
_DOUBT_ON_THE_WAY = 0.25


class Answer(Enum):
    PASSED = auto()
    FAILED = auto()
    UNTESTABLE = auto()  # such as a commit that does not compile


@dataclass(frozen=True)
class Boundary:
    bad: int
    good: int | None
    """None if the failure is there from the start. Any between the two are untestable."""
    passes: int
    """Of `good`."""
    failures: int
    runs: int
    """Of all that are known to be bad."""


def passes_needed(failures: int, runs: int, doubt: float) -> int:
    """The passes in a row that a bad candidate gives with a chance of at most `doubt`.

    Its rate is itself uncertain. This is the beta-binomial chance, under a prior that holds each
    order of magnitude of the rate equally likely.
    """
    passes, chance = 0, 1.0
    while chance > doubt:
        chance *= (runs - failures + passes + 1) / (runs + passes + 1)
        passes += 1
    return passes


def first_bad(
    count: int, run: Callable[[int], Answer], *, confidence: float, attempts: int
) -> Boundary | None:
    """None if the last candidate does not fail in `attempts` runs."""
    tally: Counter[tuple[int, Answer]] = Counter()

    def total(answer: Answer, start: int) -> int:
        return sum(tally[index, answer] for index in range(start, count))

    bad = count - 1
    for _ in range(attempts):
        tally[bad, run(bad)] += 1
        if tally[bad, Answer.FAILED] == _FAILURES_TO_LEARN_FROM or tally[bad, Answer.UNTESTABLE]:
            break
    if not tally[bad, Answer.FAILED]:
        return None

    while True:
        failures = total(Answer.FAILED, bad)
        runs = failures + total(Answer.PASSED, bad)
        testable = [index for index in range(bad) if not tally[index, Answer.UNTESTABLE]]
        good = max((index for index in testable if tally[index, Answer.PASSED]), default=None)
        # Each bad candidate that was tried had its own chance to pass for good. The half is a
        # margin for a rate that was measured on a lucky streak.
        final_doubt = (1 - confidence) / 2 / len({index for index, _ in tally if index >= bad})
        if untried := [index for index in testable if good is None or index > good]:
            index, doubt = untried[len(untried) // 2], _DOUBT_ON_THE_WAY
        elif good is None:
            return Boundary(bad, None, 0, failures, runs)
        elif tally[good, Answer.PASSED] < passes_needed(failures, runs, final_doubt):
            index, doubt = good, final_doubt
        else:
            return Boundary(bad, good, tally[good, Answer.PASSED], failures, runs)
        answer = Answer.PASSED
        needed = passes_needed(failures, runs, doubt)
        while answer == Answer.PASSED and tally[index, Answer.PASSED] < needed:
            answer = run(index)
            tally[index, answer] += 1
        if answer == Answer.FAILED:
            bad = index
