"""Numbers as people read them: three significant digits, a unit, and a dash for unknown."""

import math
from datetime import UTC, datetime

UNKNOWN = "\N{EN DASH}"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if value == 0 or not math.isfinite(value):
        return "NaN" if math.isnan(value) else f"{value:g}"
    if not 1e-3 <= abs(value) < 1e9:
        return f"{value:.1e}"
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:,.{max(decimals, 0)}f}"


def count(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def size(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(amount) >= scale:
            return f"{number(amount / scale)} {unit}"
    return f"{amount:.0f} B"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.1%}"


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
