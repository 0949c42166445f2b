"""Slowdown: calls that take longer as a worker ages.

A hot or a busy device slows calls too, so a trend alone proves nothing. Where there is one, the
agent starts a fresh worker and has the two take turns on the same inputs and the same cores.
Whatever the device does then, it does to both, and only a worker that is slower than its fresh twin
is at fault. Turns that could not be pinned prove nothing: one may have had a big core.

Noise only ever adds time, so both steps look at the fastest calls, not at the typical ones.
"""

from collections.abc import Sequence
from statistics import median

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.histograms import MILLISECOND, merge, quantile, size
from harness.core.figures import plural
from harness.core.finding import Finding
from harness.core.observation import Call, Control, Histogram, Observation, Phase, Tick
from harness.core.scenario import Check

ORDER = 50

_CALLS: dict[Call, tuple[str, str]] = {
    "run": ("latency", "an inference"),
    "load": ("load", "a load"),
}
_FAST_SHARE = 0.1
_FEWEST_CALLS = 8  # for one figure
_SUSPECT = 1.15
_SLOWER = 1.2
_FEWEST_WINS = 8  # between equals, one time in 256 even with no margin at all
_LEAST_LOSS = 50_000  # nanoseconds; below this, where the scheduler put a thread decides
_THROTTLED_CLOCK = 0.9


def _trend(ticks: Sequence[Tick], field: str) -> float | None:
    """The time of the fast calls at the end, as a multiple of what it was at best."""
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
    times = [
        quantile(whole, _FAST_SHARE)
        for whole in map(merge, [*stretches, last])
        if whole and size(whole) >= _FEWEST_CALLS
    ]
    return times[-1] / min(times[:-1]) if len(times) > 1 else None


def _trends(observation: Observation) -> dict[Call, float]:
    ticks = observation.during(Phase.LOAD)
    trends = {call: _trend(ticks, field) for call, (field, _) in _CALLS.items()}
    return {call: trend for call, trend in trends.items() if trend}


def is_slowing(observation: Observation, checks: Sequence[Check]) -> bool:
    """Whether a comparison with a fresh worker is called for."""
    return Check.SLOWDOWN in checks and max(_trends(observation).values(), default=0) >= _SUSPECT


def detect(given: DetectorInput) -> Detection:
    if Check.SLOWDOWN not in given.scenario.trend_checks:
        return Detection()
    observation = given.observation.until_consulted
    trends = _trends(observation)
    undecided = "run" not in trends
    for call, trend in trends.items():
        if trend < _SUSPECT:
            continue
        turns = [each for each in observation.controls if each.call == call and each.pinned]
        if not turns:
            undecided |= call == "run"
        elif finding := _compare(call, turns):
            return Detection(findings=(finding,))
    if undecided:
        return Detection(inconclusive=(Check.SLOWDOWN,))
    return _blame_the_device(observation, trends["run"])


def _compare(call: Call, turns: Sequence[Control]) -> Finding | None:
    """A win is a call of the fresh worker that is well below the aged one's best for that input."""
    aged = sorted((each for each in turns if not each.fresh), key=lambda each: -each.took)
    best = {each.sample: each.took for each in aged}
    fresh = [each for each in turns if each.fresh and each.sample in best]
    wins = [
        each
        for each in fresh
        if best[each.sample] > max(_SLOWER * each.took, each.took + _LEAST_LOSS)
    ]
    if len(wins) < _FEWEST_WINS or len(aged) < len(fresh) / 2:
        return None
    fastest = min(wins, key=lambda each: each.took)
    return Finding(
        kind=Check.SLOWDOWN,
        message=f"{_CALLS[call][1]} takes longer as the worker ages, and the device is not the "
        f"cause: in {plural(len(aged), 'turn')} with a fresh worker, the aged one took "
        f"{best[fastest.sample] / MILLISECOND:.3g} ms at best and the fresh one "
        f"{fastest.took / MILLISECOND:.3g} ms",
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
