"""The build's median is within a margin of the last release's.

The two are started in turn in one run, so that both meet the same device.
"""

from collections.abc import Iterator
from itertools import islice

from harness.analysis.statistics.speed import paired_ratio
from harness.campaigns.bench.rounds import TURN
from harness.campaigns.signoff import timing
from harness.campaigns.signoff.evidence import PASSED, Stored
from harness.campaigns.signoff.last_release import obstacle
from harness.campaigns.signoff.rates import as_percent
from harness.campaigns.signoff.review import Assessment, Review
from harness.core.signoff import GateState

_ROUNDS = 16  # of each build, in turn
_MOST_ROUNDS = 96


def slowdown(review: Review) -> Iterator[Assessment]:
    if not (margin := review.gates.slowdown):
        return
    if in_the_way := obstacle(review):
        yield in_the_way
        return
    new = review.deliverable.case(TURN)
    old = review.on_last_release(new)
    ours, theirs = (list(islice(review.evidence.of_case(it), _MOST_ROUNDS)) for it in (new, old))
    now, then = _medians(ours), _medians(theirs)
    ratios = [a / b for run in now for a, b in zip(now[run], then.get(run, ()), strict=False)]
    if review.emulated and not ratios:
        yield timing.EMULATED
        return
    if theirs and not any(each.result.status in PASSED for each in theirs):
        message = f"{old.build} fails on this model, so it could not be timed"
        yield Assessment(GateState.UNPROVEN, message, cases=[theirs[0].ref])
        return
    state, message = GateState.UNPROVEN, f"not yet timed in turn with {old.build}"
    if ratio := paired_ratio(ratios):
        message = (
            f"{ratio.value - 1:+.1%} against {old.build} ({ratio.low - 1:+.1%} to "
            f"{ratio.high - 1:+.1%}, from the medians of {ratio.pairs} pairs of starts), "
            f"and the margin is {as_percent(margin)}"
        )
        if ratio.high <= 1 + margin:
            state = GateState.MET
        elif ratio.low > 1 + margin:
            state = GateState.FAILED
    if state == GateState.UNPROVEN and timing.has_just_slept(review, ours + theirs):
        yield timing.ASLEEP
        return
    wanted = [
        case.but(repeat=index + 1)
        for index in range(
            _ROUNDS if state == GateState.UNPROVEN and len(ratios) < _MOST_ROUNDS else 0
        )
        for case in ((old, new) if index % 2 else (new, old))  # so that a drift favours neither
    ]
    yield Assessment(state, message, wanted, compared=bool(ratio))


def _medians(starts: list[Stored]) -> dict[str, list[float]]:
    """The rounds of each run, newest first."""
    rounds: dict[str, list[float]] = {}
    for row, result in starts:
        latency = result.metrics.latency
        if latency and latency.p50 and result.status in PASSED and timing.tells_time(result):
            rounds.setdefault(row.run, []).append(latency.p50)
    return rounds
