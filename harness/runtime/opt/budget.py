"""Holds this process to `--max_memory`."""

from __future__ import annotations

import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .deferred import TILE
from .errors import ConversionError

_STATUS = Path("/proc/self/status")
# A tile of float32, before and after a step.
_WORKING = 8 * TILE
# For pages of libraries that are first touched later. No limit covers those.
_RESERVE = 8 * 10**6


@contextmanager
def within(budget: int | None) -> Iterator[None]:
    """Refuses the work before it starts, or as it asks for too much. Mapped pages count."""
    if budget is None:
        yield
        return
    if not _STATUS.exists():
        raise ConversionError("--max_memory needs Linux, which can hold a process to it; omit it")
    refusal = f"--max_memory={_spell(budget)} cannot be kept"
    least = max(_memory("VmHWM"), _memory("VmRSS") + _WORKING + _RESERVE)
    if least > budget:
        raise ConversionError(f"{refusal}: this model needs at least {_spell(least)}; raise it")
    before = resource.getrlimit(resource.RLIMIT_DATA)
    limit = _memory("VmData") + budget - _memory("VmRSS") - _RESERVE
    tighter = min(each for each in (limit, before[0]) if each != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (tighter, before[1]))
    try:
        yield
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        raise ConversionError(f"{refusal}: a step needs more{cause}; raise it") from None
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
    if (peak := _memory("VmHWM")) > budget:
        raise ConversionError(f"{refusal}: the conversion took {_spell(peak)}; raise it")


def _memory(name: str) -> int:
    # Not getrusage, whose peak includes that of the process that started this one.
    (kilobytes,) = re.findall(rf"{name}:\s*(\d+)", _STATUS.read_text("latin-1"))
    return int(kilobytes) * 1024


def _spell(size: int) -> str:
    return f"{-(-size // 10**6)}M" if size >= 10**6 else str(size)
