"""The gates on one predictor left alone: latency, slowdown and memory."""

from collections import defaultdict
from collections.abc import Iterator

from harness.analysis.statistics.speed import paired_ratio
from harness.campaigns.bench.rounds import TURN
from harness.campaigns.signoff.correctness import NO_RELEASE
from harness.campaigns.signoff.evidence import PASSED, Archive, Assessment, Dossier
from harness.campaigns.signoff.reliability import percent, rate_standing
from harness.core.case import Case
from harness.core.figures import number, size
from harness.core.result import Result
from harness.core.scenario import Scenario
from harness.core.signoff import Gate, GateState

TIMING = Scenario(name="timing", description="One lane, timed.", duration=1, checks=())

_ROUNDS = 16  # of each build, in turn
_MOST_ROUNDS = 96
_LONGEST_TIMING = 120
_EMULATED = "an emulated device says nothing about time"


def latency(dossier: Dossier) -> Iterator[Assessment]:
    """The 99th percentile is under a limit if under 1% of calls are over it: a rate to bound."""
    if not (limit := dossier.subject.gates.latency):
        return
    timed = [result for result in _timed(dossier) if not result.emulated]
    if dossier.emulated and not timed:
        yield dossier.says(Gate.LATENCY, GateState.UNPROVEN, _EMULATED)
        return
    latencies = [result.metrics.latency for result in timed if result.metrics.latency]
    buckets = sorted((min(top, it.max), count) for it in latencies for top, count in it.histogram)
    calls = sum(count for _, count in buckets)
    slow = sum(count for top, count in buckets if top > limit.under * 1000)
    share = limit.percentile / 100
    standing, more = rate_standing(slow, calls, 1 - share, dossier.confidence)
    measured = f"{number(_quantile(buckets, share))} ms in {calls:,} calls" if calls else "unknown"
    message = f"p{limit.percentile:g} is {measured}, and the limit is {limit.under * 1000:g} ms"
    if any(result.facts and result.facts.android for result in timed):
        message += " (measured from the adb shell, not inside an app)"
    wanted = []
    if more:
        message += f". {more:,} more calls are needed, all within it"
        duration = max(2, 1.5 * more * (_quantile(buckets, 0.5) if calls else 0) / 1000)
        if not dossier.emulated and sum(r.metrics.seconds for r in timed) < _LONGEST_TIMING:
            wanted = [dossier.subject.case(TIMING.but(duration=min(duration, _LONGEST_TIMING)))]
    yield dossier.says(Gate.LATENCY, standing, message, wanted, more_needed=more)


def slowdown(dossier: Dossier) -> Iterator[Assessment]:
    """Medians of the two builds, taken in turn in one run so that both meet the same device."""
    if not (margin := dossier.subject.gates.slowdown):
        return
    if not dossier.last_release:
        yield dossier.says(Gate.SLOWDOWN, GateState.WARNING, NO_RELEASE)
        return
    new = dossier.subject.case(TURN)
    old, release = dossier.on_last_release(new), dossier.last_release.spec
    before = [seen.result for seen in dossier.released.of_case(old)]
    if before and not any(result.status in PASSED for result in before):
        message = f"not checked: {release} cannot run this model"
        yield dossier.says(Gate.SLOWDOWN, GateState.WARNING, message)
        return
    now, then = _medians(dossier.archive, new), _medians(dossier.released, old)
    pairs = [pair for run in now for pair in zip(now[run], then[run], strict=False)]
    if dossier.emulated and not pairs:
        yield dossier.says(Gate.SLOWDOWN, GateState.UNPROVEN, _EMULATED)
        return
    standing, message = GateState.UNPROVEN, f"not yet timed in turn with {release}"
    if ratio := paired_ratio([ours / theirs for ours, theirs in pairs]):
        message = (
            f"{ratio.value - 1:+.1%} against {release} ({ratio.low - 1:+.1%} to "
            f"{ratio.high - 1:+.1%}, from the medians of {ratio.pairs} pairs of starts), "
            f"and the margin is {percent(margin)}"
        )
        if ratio.high <= 1 + margin:
            standing = GateState.MET
        elif ratio.low > 1 + margin:
            standing = GateState.FAILED
    wanted = [
        case.but(repeat=index + 1)
        for index in range(_ROUNDS * (len(pairs) < _MOST_ROUNDS and not dossier.emulated))
        for case in ((old, new) if index % 2 else (new, old))  # so that a drift favours neither
    ]
    yield dossier.says(Gate.SLOWDOWN, standing, message, wanted)


def peak_memory(dossier: Dossier) -> Iterator[Assessment]:
    if not (limit := dossier.subject.gates.peak_memory):
        return
    timed = _timed(dossier)
    if peaks := [peak for result in timed if (peak := result.metrics.peak_rss_bytes)]:
        standing = GateState.MET if max(peaks) <= limit else GateState.FAILED
        message = f"{size(max(peaks))} resident with one predictor, and the limit is {size(limit)}"
        yield dossier.says(Gate.PEAK_MEMORY, standing, message)
    elif timed:
        yield dossier.says(
            Gate.PEAK_MEMORY, GateState.UNPROVEN, "the device does not let us read it"
        )
    else:
        wanted = [dossier.subject.case(TIMING)]
        yield dossier.says(Gate.PEAK_MEMORY, GateState.UNPROVEN, "not yet measured", wanted)


def _timed(dossier: Dossier) -> list[Result]:
    seen = dossier.archive.of_case(dossier.subject.case(TIMING))
    return [result for _, result in seen if result.status in PASSED]


def _medians(archive: Archive, case: Case) -> dict[str, list[float]]:
    """The rounds of each run, in order."""
    rounds = defaultdict(list)
    for run, result in archive.of_case(case):
        timed = result.metrics.latency
        if timed and timed.p50 and result.status in PASSED and not result.emulated:
            rounds[run.id].append(timed.p50)
    return rounds


def _quantile(buckets: list[tuple[float, int]], share: float) -> float:
    left = share * sum(count for _, count in buckets)
    return next(top for top, count in buckets if (left := left - count) <= 0)
