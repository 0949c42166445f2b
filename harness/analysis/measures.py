"""The figures of a case, from the agent's ticks."""

from harness.analysis.detectors.pacing import sustained_rate
from harness.analysis.histograms import MILLISECOND, latency, quantile
from harness.core.metrics import Metrics, Moment
from harness.core.observation import Observation, Phase, Tick
from harness.core.scenario import Scenario


def measure(observation: Observation, scenario: Scenario) -> Metrics:
    """Counts cover the whole case, and the times of inferences only its time under load."""
    ticks = observation.ticks
    loaded = observation.during(Phase.LOAD, Phase.FAULT)
    start = loaded[0].at - loaded[0].span if loaded else 0
    covered = sum(tick.covered for tick in loaded)
    # A tick that closes a phase may be too short to give a rate.
    shortest = max((tick.span for tick in loaded), default=0) / 4
    return Metrics(
        inferences=sum(tick.inferences for tick in ticks),
        checked=sum(tick.checked for tick in ticks),
        new_shapes=sum(tick.new_shapes for tick in ticks),
        wrong=sum(tick.wrong for tick in ticks),
        loads=sum(tick.loads for tick in ticks),
        failed_loads=sum(tick.failed_loads for tick in ticks),
        process_starts=sum(tick.starts for tick in ticks),
        failed_processes=sum(tick.deaths for tick in ticks),
        seconds=sum(tick.span for tick in loaded) / 1e9,
        latency=latency(tick.latency for tick in loaded),
        load=latency(tick.load for tick in ticks),
        first_inference=latency(tick.first for tick in ticks),
        response=latency(tick.response for tick in loaded),
        sustained_rate=sustained_rate(observation, scenario),
        overlap=sum(tick.busy for tick in loaded) / covered if covered > 0 else None,
        base_rss_bytes=next((tick.base_resident for tick in ticks), None),
        peak_rss_bytes=max((t.peak_resident for t in ticks if t.peak_resident), default=None),
        max_error=max((tick.max_error for tick in ticks if tick.checked), default=None),
        timeline=tuple(_moment(tick, start) for tick in loaded if tick.span > shortest),
    )


def _moment(tick: Tick, start: int) -> Moment:
    return Moment(
        seconds=(tick.at - start) / 1e9,
        per_second=tick.inferences * 1e9 / tick.span,
        p50_ms=quantile(tick.latency, 0.5) / MILLISECOND if tick.latency else None,
        rss_bytes=tick.resident,
        descriptors=tick.descriptors,
        threads=tick.threads,
        celsius=tick.millicelsius / 1000 if tick.millicelsius else None,
        clock_mhz=tick.kilohertz / 1000 if tick.kilohertz else None,
    )
