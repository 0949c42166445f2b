"""What the agent saw during one case, before any judgement. Times are in nanoseconds.

An `Event` is one line of the agent's event file. What the device did not let it read is None.
"""

from pathlib import Path
from typing import Literal

from harness.core.build import Capability
from harness.core.compiled import CacheState
from harness.core.data import Choice, Frozen
from harness.core.scenario import Fault


class Phase(Choice):
    START = "start"
    BEFORE = "before"  # the load or the faults
    LOAD = "load"
    FILL = "fill"  # a spell of the load with no reloading
    REST = "rest"  # between bursts of it
    FAULT = "fault"
    AFTER = "after"  # the faults
    CONTROL = "control"  # an aged worker against a fresh one
    END = "end"


UNFAULTED = tuple(phase for phase in Phase if phase not in (Phase.FAULT, Phase.AFTER))

Call = Literal["none", "start", "load", "clone", "run", "unload", "exit"]


class Histogram(Frozen):
    min: int
    max: int
    buckets: tuple[tuple[int, int], ...]  # (index, count); analysis.histograms knows the bounds


class Event(Frozen):
    at: int = 0  # since the agent started


class Tick(Event):
    """The interval that ends at `at`."""

    phase: Phase
    span: int
    arrival_gap: int = 0  # between requests that arrive by the clock
    inferences: int = 0
    checked: int = 0
    new_shapes: int = 0
    wrong: int = 0
    loads: int = 0  # clones and failed loads included
    failed_loads: int = 0
    errors: int = 0
    starts: int = 0
    deaths: int = 0
    unserved: int = 0  # arrivals that were still waiting when the phase ended
    busy: int = 0  # the sum of the calls' times
    covered: int = 0  # the time in which any call was in flight
    max_error: float = 0
    latency: Histogram | None = None
    load: Histogram | None = None
    first: Histogram | None = None
    response: Histogram | None = None
    # Of the largest worker.
    resident: int | None = None
    base_resident: int | None = None  # before its first load
    peak_resident: int | None = None
    descriptors: int | None = None
    threads: int | None = None
    # Of the device.
    millicelsius: int | None = None
    kilohertz: int | None = None


class Usage(Event):
    """What one worker held, just after an inference."""

    worker: int
    inferences: int
    loads: int
    new_shapes: int = 0
    resident: int | None = None
    mapped: int | None = None
    descriptors: int | None = None
    threads: int | None = None
    files: int | None = None  # in the working and temporary folder, which the workers share


class Rest(Event):
    """What a worker did at the end of a rest, in which it had nothing to do."""

    rested: int
    span: int  # the last stretch of that, which the figures are for
    busy: int | None = None  # its processor time
    restless: bool = False  # whether it had a thread ready to run at every look


class Failure(Event):
    kind: Literal["error", "death", "hang", "cap"]
    phase: Phase
    call: Call
    worker: int = 0
    lane: int | None = None
    sample: int | None = None
    new_shape: str = ""  # of the inputs of a call under way, if they were no sample's
    inferences: int = 0  # of this process, until then
    loads: int = 0
    log: str = ""  # its last lines
    message: str = ""  # an error's words, or the resource that reached its cap
    signal: int | None = None
    status: int | None = None
    waited: int = 0
    meanwhile: int = 0  # inferences that other lanes finished during a hang
    cap: int = 0
    available: int | None = None  # the device's memory, where that and not the scenario set the cap


class SavedAnswer(Event):
    """Outputs that the agent saved."""

    phase: Phase
    lane: int
    sample: int
    threads: int
    run: int  # of its predictor, from 1
    offset: int
    count: int


class Control(Event):
    """One call in the comparison of an aged worker with a fresh one."""

    call: Call
    fresh: bool
    pinned: bool = True  # whether both workers were held to the same cores
    sample: int | None = None
    took: int


class Mismatch(Frozen):
    """One of the first wrong answers."""

    answer: SavedAnswer
    sample: str
    difference: str  # in words: which output, which element, and by how much
    output: int | None = None
    element: int | None = None  # the worst one, counted through the flattened output
    files: tuple[Path, ...] = ()
    goldens: tuple[Path, ...] = ()  # copies, beside the first wrong answer's files


class Observation(Frozen):
    ending: Literal["done", "failed", "not-applicable", "cancelled"] | None = None
    ticks: tuple[Tick, ...] = ()
    usage: tuple[Usage, ...] = ()
    failures: tuple[Failure, ...] = ()  # the first few
    mismatches: tuple[Mismatch, ...] = ()  # the first few
    controls: tuple[Control, ...] = ()
    rests: tuple[Rest, ...] = ()
    unguarded: bool = False  # the scenario asked for the guard, and a worker ran without it
    # Whether its failure comes again with the scenario's guard or small stack, and not without.
    provoked: bool = False
    strikes: dict[Fault, int] = {}
    declared: dict[Capability, bool] = {}  # the worker's corrections to what its build declares
    places: tuple[str, ...] = ()  # where its predictors ran, when no fault was at work
    faulted_places: tuple[str, ...] = ()  # and when one was
    cache_states: tuple[CacheState, ...] = ()  # as its loads found the cache, without repeats
    log: str = ""  # the start of what the workers printed
    outputs: tuple[tuple[Path, ...], ...] = ()  # each sample's first answer, if all were kept
    cores: tuple[int, ...] = ()  # that a worker had, if they were not the scenario's `cpus`
    # Paths on the device, apart from the harness's own files. None: they could not all be seen.
    loaded: tuple[str, ...] | None = None
    changed: tuple[str, ...] = ()  # those of them that were changed or removed during the case
    consulted: int | None = None  # when the agent last asked whether to go on
    agent_resident: int | None = None  # the agent's own peak

    @property
    def until_consulted(self) -> "Observation":
        """What the host had seen when it gave its last order. The lanes ran on meanwhile, and a
        trend that appears only then has had no second look."""
        if self.consulted is None:
            return self
        return self.but(
            ticks=[each for each in self.ticks if each.at <= self.consulted],
            usage=[each for each in self.usage if each.at <= self.consulted],
        )

    def during(self, *phases: Phase) -> list[Tick]:
        return [tick for tick in self.ticks if tick.phase in phases]
