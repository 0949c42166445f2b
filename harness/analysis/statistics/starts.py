"""A benchmark's process starts, gathered into one entry for each build and setting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import median

from harness.analysis.statistics import speed
from harness.core.case import Case
from harness.core.metrics import Latency, Metrics
from harness.core.result import Result, Status

MEASURES: dict[str, speed.Measure] = {
    "latency": speed.latency_ms,
    "start_up": speed.start_up_ms,
    "added_memory": speed.added_bytes,
}

_SUMMED = (
    *("inferences", "checked", "wrong", "seconds"),
    *("loads", "failed_loads", "process_starts", "failed_processes"),
)


@dataclass(frozen=True)
class Contender:
    result: Result  # all its starts as one
    starts: Sequence[Result]
    reference: int | None  # the entry that it is compared with
    medians: dict[str, float | None]  # by measure, as are the ratios
    ratios: dict[str, speed.Ratio | None]


def entries(results: Iterable[Result]) -> list[Contender]:
    gathered = defaultdict(list)
    for result in results:
        gathered[result.case.but(repeat=0).id].append(result)
    starts = list(gathered.values())
    merged = list(map(_merged, starts))
    found = []
    for index, other in enumerate(references([result.case for result in merged])):
        # The speed of a build that answers wrongly is of no interest.
        against = []
        if other is not None and Status.FAIL not in (merged[index].status, merged[other].status):
            against = starts[other]
        medians = {name: _median(starts[index], measure) for name, measure in MEASURES.items()}
        ratios = {name: speed.compare(starts[index], against, m) for name, m in MEASURES.items()}
        found.append(Contender(merged[index], starts[index], other, medians, ratios))
    return found


def references(cases: Sequence[Case]) -> list[int | None]:
    """For each case, the first with its settings; for such a first, the first on its device."""
    first: dict[object, int] = {}
    found = []
    for index, case in enumerate(cases):
        mode = case.scenario.options.get("power_mode")
        key = (case.device, case.precision, case.threads, mode, *case.shapes.items())
        setting = first.setdefault(key, index)
        overall = first.setdefault(case.device, index)
        found.append(next((other for other in (setting, overall) if other != index), None))
    return found


def _merged(starts: Sequence[Result]) -> Result:
    """The last start has the status, since none follows one that did not pass."""
    everything = [start.metrics for start in starts]
    timed = [start.metrics for start in starts if start.case.repeat and start.status is Status.PASS]
    metrics = Metrics(
        **{name: sum(getattr(each, name) for each in everything) for name in _SUMMED},
        latency=_pooled(each.latency for each in timed),
        load=_pooled(each.load for each in timed),
        first_inference=_pooled(each.first_inference for each in timed),
        peak_rss_bytes=max(filter(None, (each.peak_rss_bytes for each in timed)), default=None),
        max_error=max((m.max_error for m in everything if m.max_error is not None), default=None),
    )
    return starts[-1].but(
        case=starts[-1].case.but(repeat=0),
        started=starts[0].started,
        metrics=metrics,
        warnings=tuple(dict.fromkeys(warning for start in starts for warning in start.warnings)),
        pushed_bytes=sum(start.pushed_bytes for start in starts),
    )


def _pooled(latencies: Iterable[Latency | None]) -> Latency | None:
    """The median is that of the starts' medians; the tail is that of all their calls."""
    known = [each for each in latencies if each]
    if not known:
        return None
    buckets: Counter[float] = Counter()
    for each in known:
        buckets.update(dict(each.histogram))
    bounds = sorted(buckets)
    below = list(accumulate(buckets[bound] for bound in bounds))
    p50, most = median(each.p50 for each in known), max(each.max for each in known)

    def tail(share: float) -> float:
        reached = (bound for bound, n in zip(bounds, below, strict=True) if n >= share * below[-1])
        return min(max(next(reached, most), p50), most)

    return Latency(
        count=sum(each.count for each in known),
        min=min(each.min for each in known),
        p50=p50,
        p90=tail(0.9),
        p99=tail(0.99),
        max=most,
        histogram=tuple(sorted(buckets.items())),
    )


def _median(starts: Sequence[Result], measure: speed.Measure) -> float | None:
    known = speed.figures(starts, measure).values()
    return median(known) if known else None
