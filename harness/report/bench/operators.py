"""Time per operator, from the lines that a worker prints when it is asked for a profile."""

import re
from collections import defaultdict
from pathlib import Path

from harness.core.data import Frozen
from harness.core.result import Result

# profile OPERATOR NODE CALLS MICROSECONDS
_LINE = re.compile(r"^profile (\S+) (.*) ([1-9]\d*) (\d+(?:\.\d+)?)$", re.MULTILINE)


class Operator(Frozen):
    name: str
    nodes: int
    ms: float  # in one inference
    share: float


def operators(start: Result, folder: Path) -> list[Operator]:
    """Dearest first. Empty for a runtime that prints no profile."""
    nodes: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for log in (folder / name for name in start.logs if name.endswith(".log")):
        text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
        for name, node, calls, microseconds in _LINE.findall(text):
            nodes[name][node] = float(microseconds) / int(calls) / 1000
    totals = {name: sum(times.values()) for name, times in nodes.items()}
    whole = sum(totals.values()) or 1
    return [
        Operator(name=name, nodes=len(nodes[name]), ms=ms, share=ms / whole)
        for name, ms in sorted(totals.items(), key=lambda item: -item[1])
    ]
