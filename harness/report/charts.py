"""The geometry of small charts. `templates/parts.html` draws them as inline SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from harness.core.metrics import Latency, Moment

WIDTH, HEIGHT = 320, 128
LEFT, RIGHT, TOP, BOTTOM = 38, 310, 14, 108
_BARS = 40

Tick = tuple[float, str]  # a position and its label


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick] = ()
    line: str = ""  # SVG path data, as are the next three
    area: str = ""
    bars: str = ""
    dots: str = ""
    marks: Sequence[Tick] = ()


def distribution(latency: Latency | None) -> Chart | None:
    """How many calls took how long, on a logarithmic axis so that a long tail stays in view."""
    buckets = [(ms, calls) for ms, calls in (latency.histogram if latency else ()) if ms > 0]
    if not latency or not buckets:
        return None
    low, high = buckets[0][0] / 1.25, buckets[-1][0] * 1.25

    def share(ms: float) -> float:
        return math.log(min(max(ms, low), high) / low) / math.log(high / low)

    def x(ms: float) -> float:
        return round(LEFT + share(ms) * (RIGHT - LEFT), 1)

    heights = [0] * _BARS
    for ms, calls in buckets:
        heights[min(int(share(ms) * _BARS), _BARS - 1)] += calls
    y_values = _round_values(max(heights), 2, whole=True)
    step = (RIGHT - LEFT) / _BARS
    bars = "".join(
        # One slow call among millions still gets a visible bar.
        f"M{LEFT + index * step:.1f} {BOTTOM}V{min(_y(calls, y_values[-1]), BOTTOM - 1.5)}"
        f"h{step - 1:.1f}V{BOTTOM}z"
        for index, calls in enumerate(heights)
        if calls
    )
    marks = [(x(latency.p50), "p50"), (x(latency.p99), "p99")]
    return Chart(
        "Latency distribution",
        "calls by ms",
        [(x(ms), _label(ms)) for ms in _log_values(low, high)],
        [(_y(value, y_values[-1]), _label(value)) for value in y_values],
        bars=bars,
        marks=marks if marks[1][0] - marks[0][0] > 22 else marks[:1],
    )


def over_time(
    timeline: Sequence[Moment], field: str, title: str, unit: str, scale: float = 1
) -> Chart | None:
    """One field of a timeline, from zero, with a gap wherever it is unknown."""
    points = [(moment.seconds, getattr(moment, field)) for moment in timeline]
    known = [value for _, value in points if value is not None]
    if not known:
        return None
    end = points[-1][0] or 1
    y_values = _round_values(max(known) / scale, 2)
    divisor, time_unit = (3600, "h") if end > 10800 else (60, "min") if end > 180 else (1, "s")

    def x(seconds: float) -> float:
        return round(LEFT + seconds / end * (RIGHT - LEFT), 1)

    line = area = ""
    for is_known, stretch in groupby(points, key=lambda point: point[1] is not None):
        if is_known:
            xy = [(x(seconds), _y(value / scale, y_values[-1])) for seconds, value in stretch]
            if len(known) == len(points):  # the first interval began at zero
                xy.insert(0, (LEFT, xy[0][1]))
            path = "M" + "L".join(f"{px} {py}" for px, py in xy)
            line += f"{path}h0"
            area += f"{path}V{BOTTOM}H{xy[0][0]}z"
    times = [time for time in _round_values(end / divisor, 5) if time * divisor <= end * 1.001]
    return Chart(
        title,
        unit,
        [(x(time * divisor), f"{time:g} {time_unit}" if time else "0") for time in times],
        [(_y(value, y_values[-1]), _label(value)) for value in y_values],
        line=line,
        area=area,
    )


def by_round(
    milliseconds: Mapping[int, float], title: str, top: float, unit: str = "ms, by round"
) -> Chart | None:
    """A dot for each round or run. Charts with the same `top` share their scale."""
    if not milliseconds:
        return None
    last = max(milliseconds)
    y_values = _round_values(top, 2)

    def x(round_: float) -> float:
        return round(LEFT + round_ / last * (RIGHT - LEFT), 1)

    return Chart(
        title,
        unit,
        [(x(each), f"{each:g}") for each in _round_values(last, 5, whole=True) if each <= last],
        [(_y(value, y_values[-1]), _label(value)) for value in y_values],
        dots="".join(f"M{x(each)} {_y(ms, y_values[-1])}h0" for each, ms in milliseconds.items()),
    )


def _y(value: float, top: float) -> float:
    return round(BOTTOM - value / top * (BOTTOM - TOP), 1)


def _round_values(top: float, steps: int, *, whole: bool = False) -> list[float]:
    """Zero and multiples of a round step, reaching `top` in about `steps`."""
    rough = max((top or 1) / (steps + 1), whole)
    magnitude = 10 ** math.floor(math.log10(rough))
    step = next(digit * magnitude for digit in (1, 2, 5, 10) if digit * magnitude >= rough)
    return [index * step for index in range(math.ceil((top or 1) / step) + 1)]


def _log_values(low: float, high: float) -> list[float]:
    """A handful of round values between two bounds."""
    if high / low < 5:
        values = _round_values(high - low, 5)
        first = math.ceil(low / values[1]) * values[1]
        return [first + value for value in values if first + value <= high]
    digits = (1, 2, 5) if high / low < 200 else (1,)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    values = [digit * 10.0**power for power in powers for digit in digits]
    return [value for value in values if low <= value <= high]


def _label(value: float) -> str:
    for suffix, scale in (("M", 1e6), ("k", 1e3)):
        if value >= scale:
            return f"{value / scale:.3g}{suffix}"
    return f"{value:.3g}"
