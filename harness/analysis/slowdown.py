"""Slowdown: calls that take longer as a worker ages.

A hot or a busy device slows calls too, so a trend alone proves nothing. Where there is one, the
agent starts a fresh worker and has the two take turns on the same inputs. Whatever the device does
then, it does to both, and only a worker that is slower than its fresh twin is at fault.
"""

from collections.abc import Sequence
from statistics import median

from harness.analysis.detection import Detection, counted
from harness.analysis.histograms import MILLISECOND, merge, quantile, size
from harness.core.finding import Finding
from harness.core.observation import Call, Histogram, Observation, Phase, Tick
from harness.core.scenario import Check

_CALLS: dict[Call, tuple[str, str]] = {
    "run": ("latency", "an inference"),
    "load": ("load", "a load"),
}
_FEWEST_CALLS = 8  # for one median
_FEWEST_PAIRS = 5
_SUSPECT = 1.15
_SLOWER = 1.25
_LEAST_LOSS = 50_000  # nanoseconds; below this, where the scheduler put a thread decides
_THROTTLED_CLOCK = 0.9


def _trend(ticks: Sequence[Tick], field: str) -> float | None:
    """The median at the end, as a multiple of the best earlier one."""
    histograms: list[Histogram] = [each for tick in ticks if (each := getattr(tick, field))]
    wanted = max(_FEWEST_CALLS, sum(map(size, histograms)) // 10)
    last: list[Histogram] = []
    while histograms and sum(map(size, last)) < wanted:
        last.append(histograms.pop())
    # Stretches double in length, so that a slowdown soon after the start shows too.
    stretches: list[list[Histogram]] = [[]]
    for each in histograms:
        if sum(map(size, stretches[-1])) >= min(_FEWEST_CALLS << (len(stretches) - 1), wanted):
            stretches.append([])
        stretches[-1].append(each)
    medians = [
        quantile(whole, 0.5)
        for whole in map(merge, [*stretches, last])
        if whole and size(whole) >= _FEWEST_CALLS
    ]
    return medians[-1] / min(medians[:-1]) if len(medians) > 1 else None


def _trends(observation: Observation) -> dict[Call, float]:
    ticks = observation.during(Phase.LOAD)
    trends = {call: _trend(ticks, field) for call, (field, _) in _CALLS.items()}
    return {call: trend for call, trend in trends.items() if trend}


def is_slowing(observation: Observation, checks: Sequence[Check]) -> bool:
    """Whether a comparison with a fresh worker is called for."""
    return Check.SLOWDOWN in checks and max(_trends(observation).values(), default=0) >= _SUSPECT


def detect_slowdown(observation: Observation, checks: Sequence[Check]) -> Detection:
    if Check.SLOWDOWN not in checks:
        return Detection()
    trends = _trends(observation)
    undecided = "run" not in trends
    for call, trend in trends.items():
        if trend < _SUSPECT:
            continue
        aged, fresh = (
            [each.took for each in observation.controls if (each.call, each.fresh) == (call, twin)]
            for twin in (False, True)
        )
        if min(len(aged), len(fresh)) < _FEWEST_PAIRS:
            undecided |= call == "run" and trend >= _SLOWER
        elif _is_slower(aged, fresh):
            return Detection(findings=(_finding(call, trend, aged, fresh),))
    if undecided:
        return Detection(inconclusive=(Check.SLOWDOWN,))
    return _blame_the_device(observation, trends["run"])


def _is_slower(aged: Sequence[int], fresh: Sequence[int]) -> bool:
    """In most pairs, and also at its best, which noise cannot touch."""
    pairs = list(zip(aged, fresh, strict=False))
    lost = sum(old > _SUSPECT * new and old - new > _LEAST_LOSS for old, new in pairs)
    ratio = median(old / max(new, 1) for old, new in pairs)
    return ratio >= _SLOWER and lost >= 0.75 * len(pairs) and min(aged) >= _SUSPECT * min(fresh)


def _finding(call: Call, trend: float, aged: Sequence[int], fresh: Sequence[int]) -> Finding:
    return Finding(
        kind=Check.SLOWDOWN,
        message=f"{_CALLS[call][1]} came to take {trend:.1f} times as long as at first. The device "
        f"is not the cause: in {counted(min(len(aged), len(fresh)), 'turn')} each, the aged worker "
        f"took {median(aged) / MILLISECOND:.3g} ms and a fresh one "
        f"{median(fresh) / MILLISECOND:.3g} ms",
        advice="Look for a list, cache or queue that grows with each call and is searched by it.",
    )


def _blame_the_device(observation: Observation, trend: float) -> Detection:
    if trend < 1.5:
        return Detection()
    ticks = observation.during(Phase.LOAD)
    slowed = f"inferences slowed {trend:.1f} times, but a fresh worker was as slow"
    if clocks := [tick.kilohertz / 1000 for tick in ticks if tick.kilohertz]:
        part = len(clocks) // 5 + 1
        early, late = median(clocks[:part]), median(clocks[-part:])
        if late <= _THROTTLED_CLOCK * early:
            heat = ticks[-1].millicelsius
            cause = f"the device throttled its clock from {early:.0f} to {late:.0f} MHz"
            cause += f", at {heat / 1000:.0f} °C" if heat else ""
            return Detection(warnings=(f"{slowed}: {cause}",))
    return Detection(notes=(f"{slowed}: the device was busy or hot",))
