"""Leaks: memory, descriptors, threads or files that grow with the work done, and keep growing.

The first quarter of a worker's inferences is warm-up. The rest is cut into five windows, and the
median of each is its level. A leak raises every level above the one before; a pool that fills and
stops, a single step and noise do not. A buffer that doubles whenever it is full leaks in ever rarer
steps, which windows of one length would miss, so steps are looked at too.

Where shapes never repeat, the work is counted in new shapes, and only growth counts that the calls
before them did not have.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, product
from operator import attrgetter
from statistics import median

from harness.analysis.detectors import Detection, DetectorInput
from harness.core.figures import plural, size
from harness.core.finding import Finding
from harness.core.observation import Observation, Phase, Usage
from harness.core.scenario import Check

ORDER = 20  # ahead of the failures, which a leak may well have caused

_WARM_UP = 0.25
_WINDOWS = 5
_FEWEST_INFERENCES = 20
_LEAST_RISE = 0.1  # of the whole growth; an even leak puts a quarter into each rise
_LEAST_RATIO = 1.3  # of a step to the one before, in the work done by then
_STEPS = {4: _LEAST_RATIO, 6: 0.8}  # how many it takes, by the least ratio of their sizes
_OVERDUE = 1.15  # readings are some 6% apart
_IRREGULAR = 1.3  # of the widest spacing of steps to the narrowest

# Runtimes keep a few kB for each shape, which no user would notice. It hurts if a thousand shapes
# cost this many bytes, or this share of what the worker held.
_HURTS_BYTES, _HURTS_SHARE = 32_000_000, 0.25

# The memory that comes with a leaked thread (its stack and malloc arena) or file, at most.
_COMES_WITH = {
    Check.THREAD_LEAK: {"resident": 256 << 10, "mapped": 80 << 20},
    Check.DESCRIPTOR_LEAK: {"resident": 16 << 10, "mapped": 16 << 10},
}


def _number(count: float) -> str:
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


@dataclass(frozen=True)
class _Resource:
    check: Check
    field: str  # of Usage
    name: str
    floor: int  # less growth than this is no evidence
    show: Callable[[float], str]
    advice: str


_FREE = "Look for what each inference or load allocates and nothing frees, or an unbounded cache."
_BOUND_THE_CACHE = (
    "It is a leak, or a cache by shape that has not stopped growing. Bound that cache, or round "
    "the app's inputs to a few shapes."
)
_RESOURCES = (
    _Resource(
        Check.THREAD_LEAK,
        "threads",
        "the number of threads",
        4,
        _number,
        "Look for a thread or a pool that is started and never joined.",
    ),
    _Resource(
        Check.DESCRIPTOR_LEAK,
        "descriptors",
        "the number of open descriptors",
        4,
        _number,
        "Look for a file, pipe or device that is opened and never closed.",
    ),
    _Resource(
        Check.FILE_LEAK,
        "files",
        "the number of files in its working and temporary folder",
        4,
        _number,
        "Look for a temporary file or a cache that gets a new name each time.",
    ),
    _Resource(Check.MEMORY_LEAK, "resident", "resident memory", 320_000, size, _FREE),
    # Memory that is never touched, and mappings that are never undone, show only here.
    _Resource(Check.MEMORY_LEAK, "mapped", "the address space in use", 4 << 20, size, _FREE),
)


@dataclass(frozen=True)
class _Trend:
    """One resource in one worker."""

    resource: _Resource
    levels: list[float]
    noise: float  # the usual change from one reading to the next, apart from the trend
    first: Usage  # the readings in the middle of the first and the last window
    last: Usage
    before: float = 0  # the growth with each inference, until the new shapes began

    @property
    def growth(self) -> float:
        return self.levels[-1] - self.levels[0]

    @property
    def rises(self) -> list[bool]:
        return [
            after - before > _LEAST_RISE * self.growth for before, after in pairwise(self.levels)
        ]

    @property
    def new_shapes(self) -> int:
        return self.last.new_shapes - self.first.new_shapes

    @property
    def hurts(self) -> bool:
        if not self.new_shapes:
            return True
        if self.growth <= 2 * self.before * (self.last.inferences - self.first.inferences):
            return False  # it may be a pool that fills, which the longer scenarios can tell
        bearable = min(_HURTS_BYTES, _HURTS_SHARE * self.levels[0])
        is_memory = self.resource.check == Check.MEMORY_LEAK
        return not is_memory or 1000 * self.growth / self.new_shapes >= bearable

    @property
    def leaks(self) -> bool:
        enough = self.growth >= max(self.resource.floor, 3 * self.noise)
        return enough and all(self.rises) and self.hurts

    @property
    def may_leak(self) -> bool:
        """True of a slow or a stepwise leak that needs more time to show."""
        enough = self.growth >= max(self.resource.floor / 2, 2 * self.noise)
        return enough and sum(self.rises) >= 2 and any(self.rises[-2:]) and self.hurts

    def finding(self) -> Finding:
        show = self.resource.show
        inferences = self.last.inferences - self.first.inferences
        rate = f"{show(self.growth / inferences)} an inference"
        if loads := self.last.loads - self.first.loads:
            rate = f"{show(self.growth / loads)} a load, or {rate}"
        if self.new_shapes:
            rate = f"{show(self.growth / self.new_shapes)} a new shape, or {rate}"
        return Finding(
            kind=self.resource.check,
            message=f"{self.resource.name} grows by {rate}: from {show(self.levels[0])} to "
            f"{show(self.levels[-1])} in {plural(inferences, 'inference')} after warm-up, "
            "and it was still growing at the end",
            advice=_BOUND_THE_CACHE if self.new_shapes else self.resource.advice,
        )


def _trend(
    resource: _Resource,
    usage: Sequence[Usage],
    work: Callable[[Usage], int] = attrgetter("inferences"),
) -> _Trend | None:
    readings = [each for each in usage if getattr(each, resource.field) is not None]
    start = work(readings[0]) - 1 if readings else 0
    if not readings or (total := work(readings[-1]) - start) < _FEWEST_INFERENCES:
        return None
    windows: list[list[Usage]] = [[] for _ in range(_WINDOWS)]
    for each in readings:
        if (position := ((work(each) - start) / total - _WARM_UP) / (1 - _WARM_UP)) >= 0:
            windows[min(int(position * _WINDOWS), _WINDOWS - 1)].append(each)
    if not all(windows):
        return None
    values = [[getattr(each, resource.field) for each in window] for window in windows]
    drops = [max(before - after, 0) for window in values for before, after in pairwise(window)]
    first, last = (window[len(window) // 2] for window in (windows[0], windows[-1]))
    noise = 2 * sum(drops) / max(len(drops), 1)  # a leak never gives back, so drops are noise
    return _Trend(resource, [median(window) for window in values], noise, first, last)


def _trend_in_new_shapes(resource: _Resource, usage: Sequence[Usage]) -> _Trend | None:
    counts = [each.new_shapes for each in usage]
    began, ended = counts.count(0), counts.index(counts[-1])
    trend = _trend(resource, usage[began : ended + 1], attrgetter("new_shapes"))
    earlier = _trend(resource, usage[:began])
    if not (trend and earlier):
        return trend
    rate = earlier.growth / (earlier.last.inferences - earlier.first.inferences)
    return replace(trend, before=rate)


def _trends(observation: Observation, checks: Sequence[Check]) -> Iterator[_Trend]:
    """After a spell of filling, only what follows it counts, unless the case ended too soon."""
    filled = max((tick.at for tick in observation.during(Phase.FILL)), default=-1)
    for worker in sorted({each.worker for each in observation.usage}):
        usage = [each for each in observation.usage if each.worker == worker]
        after = [each for each in usage if each.at > filled]
        before = [each for each in usage if each.at <= filled]
        for resource in _RESOURCES:
            if usage[-1].new_shapes:
                trend = _trend_in_new_shapes(resource, usage)
            else:
                trend = _trend(resource, after) or _trend(resource, before)
            if trend and resource.check in checks:
                yield trend


def is_growing(observation: Observation, checks: Sequence[Check]) -> bool:
    """Whether more time would help: to tell a leak from a filling pool, or to meet more shapes."""
    new_shapes = max((each.new_shapes for each in observation.usage), default=0)
    if checks and 0 < new_shapes < _FEWEST_INFERENCES:
        return True
    trends = _trends(observation, checks)
    return any(trend.may_leak for trend in trends) or bool(_in_steps(observation, checks))


def _in_steps(observation: Observation, checks: Sequence[Check]) -> Finding | None:
    """An arena rightly grows so where shapes are new, each time that one breaks a record."""
    if any(each.new_shapes for each in observation.usage):
        return None
    memory = [each for each in _RESOURCES if each.check in {Check.MEMORY_LEAK} & set(checks)]
    for resource, worker in product(memory, {each.worker for each in observation.usage}):
        own = (each for each in observation.usage if each.worker == worker)
        readings = [(it.inferences, held) for it in own if (held := getattr(it, resource.field))]
        # What was given back later was no leak.
        levels = [*accumulate((held for _, held in reversed(readings)), min)][::-1]
        steps = [
            (work, after - before)
            for (work, _), (before, after) in zip(readings[1:], pairwise(levels), strict=True)
            if after - before >= resource.floor / 4
        ]
        if steps and steps[-1][1] >= resource.floor and _go_on(steps, readings[-1][0]):
            last, rise = steps[-1]
            return Finding(
                kind=resource.check,
                message=f"{resource.name} grows in ever rarer steps, the last of "
                f"{size(rise)} after {plural(last, 'inference')}, and has not stopped",
                advice=resource.advice,
            )
    return None


def _go_on(steps: Sequence[tuple[int, int]], work: int) -> bool:
    """Whether the last steps get rarer and no smaller, and the next is not yet overdue."""
    widening = any(
        _follow_a_rule(steps[-count:], ratio)
        for count, ratio in _STEPS.items()
        if count <= len(steps)
    )
    return widening and work <= _OVERDUE * steps[-1][0] ** 2 / steps[-2][0]


def _follow_a_rule(steps: Sequence[tuple[int, int]], least_ratio: float) -> bool:
    """An allocator's high-water mark also rises ever more rarely, but at random moments."""
    spacings = [later / max(sooner, 1) for (sooner, _), (later, _) in pairwise(steps)]
    return (
        min(spacings) >= _LEAST_RATIO
        and max(spacings) <= _IRREGULAR * min(spacings)
        and all(rise >= least_ratio * former for (_, former), (_, rise) in pairwise(steps))
    )


def leaks(observation: Observation, checks: Sequence[Check]) -> dict[Check, Finding]:
    found: dict[Check, _Trend] = {}
    for trend in _trends(observation, checks):
        explained = sum(
            found[check].growth * sizes.get(trend.resource.field, 0)
            for check, sizes in _COMES_WITH.items()
            if check in found
        )
        if trend.leaks and trend.growth > explained:
            found.setdefault(trend.resource.check, trend)
    findings = {check: trend.finding() for check, trend in found.items()}
    if not findings and (stepwise := _in_steps(observation, checks)):
        findings[Check.MEMORY_LEAK] = stepwise
    return findings


def detect(given: DetectorInput) -> Detection:
    observation, checks = given.observation.until_consulted, given.scenario.trend_checks
    measured = {trend.resource.check for trend in _trends(observation, checks)}
    unmeasured = {each.check for each in _RESOURCES} - measured
    return Detection(
        findings=leaks(observation, checks).values(),
        inconclusive=[check for check in checks if check in unmeasured],
    )
