"""A benchmark's page, in which a case is a build with all its process starts."""

import math
from collections.abc import Callable, Sequence

from harness.analysis.statistics import speed
from harness.analysis.statistics.starts import Contender, entries
from harness.core.record import Record
from harness.report.bench import story
from harness.report.links import Links
from harness.report.pages import render
from harness.report.troubles import troubles


def bench_page(record: Record, links: Links) -> str:
    found = entries(record.results)
    whole = record.but(results=[entry.result for entry in found])
    return render(
        "bench.html",
        links,
        record=whole,
        starts=record.results,
        entries=found,
        names=story.names(found),
        profiles=[story.operators(record, entry) for entry in found],
        troubles=troubles([start for entry in found for start in entry.starts[-1:]]),
        ratio_x=_ratio_axis(found),
        slowest=max((ms for it in found for ms in speed.figures(it.starts).values()), default=0),
        story=story,
        speed=speed,
    )


def _ratio_axis(found: Sequence[Contender]) -> Callable[[float], str]:
    """A ratio's place across a plot: logarithmic, with 1 in the middle."""
    ratios = [ratio for entry in found if (ratio := entry.ratios["latency"])]
    ends = [abs(math.log(end)) for ratio in ratios for end in (ratio.low, ratio.high)]
    reach = max([math.log(1.1), *ends])
    return lambda ratio: f"{50 + 46 * math.log(ratio) / reach:.1f}%"
