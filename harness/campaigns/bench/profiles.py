"""Time per operator, from the lines that a worker prints when it is asked for a profile."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harness.core.details import OperatorTime, Profiles
from harness.core.result import Result

# profile OPERATOR NODE CALLS MICROSECONDS
_LINE = re.compile(r"^profile (\S+) (.*) ([1-9]\d*) (\d+(?:\.\d+)?)$", re.MULTILINE)


def profiles(starts: Iterable[Result], folder: Path) -> Profiles:
    """From the untimed first start of each build, whose logs are in the run's `folder`."""
    firsts = (start for start in starts if not start.case.repeat)
    return Profiles(operators={start.case.id: _operators(start, folder) for start in firsts})


def _operators(start: Result, folder: Path) -> tuple[OperatorTime, ...]:
    """Dearest first. Empty for a runtime that prints no profile."""
    nodes: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for log in (folder / name for name in start.logs if name.endswith(".log")):
        text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
        for name, node, calls, microseconds in _LINE.findall(text):
            nodes[name][node] = float(microseconds) / int(calls) / 1000
    totals = {name: sum(times.values()) for name, times in nodes.items()}
    whole = sum(totals.values()) or 1
    return tuple(
        OperatorTime(name=name, nodes=len(nodes[name]), ms=ms, share=ms / whole)
        for name, ms in sorted(totals.items(), key=lambda item: -item[1])
    )
