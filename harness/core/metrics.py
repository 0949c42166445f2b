"""The figures of one case. A figure that the device does not let us read is None, never zero."""

from harness.core.data import Frozen


class Latency(Frozen):
    """Milliseconds, as the worker timed its own calls."""

    count: int
    min: float
    p50: float
    p90: float
    p99: float
    max: float
    histogram: tuple[tuple[float, int], ...] = ()  # (a bucket's upper bound, its count), rising


class Moment(Frozen):
    """One interval of a case."""

    seconds: float
    per_second: float
    p50_ms: float | None = None
    rss_bytes: int | None = None
    descriptors: int | None = None
    threads: int | None = None
    celsius: float | None = None
    clock_mhz: float | None = None


class Metrics(Frozen):
    inferences: int = 0
    checked: int = 0
    new_shapes: int = 0  # inferences at a shape that has no golden
    wrong: int = 0
    loads: int = 0
    failed_loads: int = 0
    process_starts: int = 0
    failed_processes: int = 0
    seconds: float = 0
    latency: Latency | None = None
    load: Latency | None = None
    first_inference: Latency | None = None
    response: Latency | None = None  # at a set rate: from each request's intended start
    sustained_rate: float | None = None  # a ramp's highest rate, a second, within its bound
    overlap: float | None = None  # mean number of calls in flight while any was
    base_rss_bytes: int | None = None  # of a worker before its first load
    peak_rss_bytes: int | None = None  # of the largest worker
    max_error: float | None = None
    timeline: tuple[Moment, ...] = ()  # at most a few hundred, however long the case
