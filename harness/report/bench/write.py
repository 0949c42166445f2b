"""Writes a benchmark's report, in which a case is a build with all its process starts."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.analysis.statistics import speed
from harness.analysis.statistics.starts import Entry, entries
from harness.core.record import Record
from harness.report.bench import story
from harness.report.bench.operators import operators
from harness.report.pages import render
from harness.report.troubles import troubles
from harness.report.write import write_files


def write_bench_report(record: Record) -> Path:
    found = entries(record.results)
    profiles = [operators(entry.starts[0], record.run.folder) for entry in found]
    whole = record.but(results=[entry.result for entry in found])
    page = render(
        "bench.html",
        record=whole,
        entries=found,
        names=story.names(found),
        profiles=profiles,
        troubles=troubles(whole.results),
        ratio_x=_ratio_axis(found),
        slowest=max((ms for it in found for ms in speed.figures(it.starts).values()), default=0),
        story=story,
        speed=speed,
    )
    figures = [
        {
            "case": entry.result.case.id,
            "reference": None if entry.reference is None else found[entry.reference].result.case.id,
            "starts_ms": list(speed.figures(entry.starts).values()),
            "medians": entry.medians,
            "ratios": {
                name: ratio and {**ratio.model_dump(), "shows": ratio.shows}
                for name, ratio in entry.ratios.items()
            },
            "operators": [operator.model_dump() for operator in profile],
        }
        for entry, profile in zip(found, profiles, strict=True)
    ]
    return write_files(whole, page, {"confidence": speed.CONFIDENCE, "bench": figures})


def _ratio_axis(found: Sequence[Entry]) -> Callable[[float], str]:
    """A ratio's place across a plot: logarithmic, with 1 in the middle."""
    ratios = [ratio for entry in found if (ratio := entry.ratios["latency"])]
    ends = [abs(math.log(end)) for ratio in ratios for end in (ratio.low, ratio.high)]
    reach = max([math.log(1.1), *ends])
    return lambda ratio: f"{50 + 46 * math.log(ratio) / reach:.1f}%"
