"""What happens on the device: lanes, pacing, faults, and the checks on them."""

from collections import Counter
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from harness.core.build import Capability
from harness.core.data import Choice, Frozen, Seconds, parse_share

MAX_LANES = 64

_Finite = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_OptionName = Annotated[str, StringConstraints(pattern=r"^[\w.-]+$")]
_OptionValue = Annotated[str, StringConstraints(pattern=r"^[^\t\n\x00]*$", max_length=100)]


class Predictor(Choice):
    """Where a lane's predictor comes from. The agent knows these by their order."""

    OWN = "own"
    CLONE = "clone"  # of one that its process has loaded
    HANDOFF = "handoff"  # its process has one, which the lanes run in turn
    SHARED = "shared"  # its process has one, which the lanes run at once


class Fault(Choice):
    REWRITE = "rewrite"
    REPLACE = "replace"
    CUT = "cut"
    FLIP = "flip"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    MEMORY_PRESSURE = "memory-pressure"
    ADDRESS_LIMIT = "address-limit"
    DESCRIPTOR_LIMIT = "descriptor-limit"
    WRITE_LIMIT = "write-limit"
    CONTENTION = "contention"
    STOP = "stop"
    KILL = "kill"
    NO_DRIVER = "no-driver"
    NO_IMAGE_KERNELS = "no-image-kernels"


FILE_FAULTS = frozenset(
    {Fault.REWRITE, Fault.REPLACE, Fault.CUT, Fault.FLIP, Fault.MISSING, Fault.UNREADABLE}
)
DRIVER_FAULTS = frozenset({Fault.NO_DRIVER, Fault.NO_IMAGE_KERNELS})


class Check(Choice):
    """A detector that watches a trend. Outputs, crashes and hangs are always checked."""

    MEMORY_LEAK = "memory-leak"
    DESCRIPTOR_LEAK = "descriptor-leak"
    THREAD_LEAK = "thread-leak"
    FILE_LEAK = "file-leak"
    SLOWDOWN = "slowdown"


class Scenario(Frozen):
    """docs/suites.md describes each field."""

    name: Annotated[str, StringConstraints(min_length=1)]
    description: str = ""
    duration: Seconds = 0  # under load; every sample is run at least once where this is 0
    share: _Finite = 1  # its part of a suite's duration

    lanes: Annotated[int, Field(ge=1, le=MAX_LANES)] = 1
    processes: PositiveInt = 1  # the lanes are dealt among them
    predictor: Predictor = Predictor.OWN
    reload_every: NonNegativeInt = 0  # inferences of a predictor; 0: never
    resident_lanes: NonNegativeInt = 0  # these never reload
    restart_every: NonNegativeInt = 0  # inferences of a lane in one process; 0: never
    thread_counts: tuple[PositiveInt, ...] = ()  # taken in turn; by default the case's
    cpus: tuple[Annotated[int, Field(ge=0, lt=1024)], ...] = ()  # the workers may use; (): any
    spare_cpus: bool = False  # the fastest other core stands in for one of those that is offline
    options: Annotated[dict[_OptionName, _OptionValue], Field(max_length=32)] = {}  # for each load

    models: tuple[str, ...] = ()  # run beside the case's own; the lanes are dealt among them all
    vary_shapes: bool = False
    edge_inputs: bool = False  # add blank, saturated and flat inputs, and the smallest shape
    # The share of the first lane's calls that have a shape not seen before, and so no golden.
    new_shapes: Annotated[float, Field(ge=0, le=0.95), BeforeValidator(parse_share)] = 0
    every_sample: bool = False  # each lane runs them all, however long that takes

    warmup: NonNegativeInt = 0  # inferences of each lane before the clock starts
    rate: _Finite | None = None  # requests a second, whether or not earlier ones are answered
    ramp: Annotated[int, Field(ge=0, le=100)] = 0  # steps, up to the rate reached flat out
    latency_bound: Seconds | None = None  # on the 99th percentile, from the intended start

    guard: bool = False  # run under the guard allocator
    stack_kb: Annotated[int, Field(ge=128, le=1 << 20)] | None = None  # None: the device's own
    together: bool = False  # a new process's lanes first load, and first run, at one instant
    disturb: bool = False  # threads are preempted at random instants
    rests: bool = False  # most of the duration is spent idle, between bursts

    faults: tuple[Fault, ...] = ()
    private_copy: bool = False  # each lane loads a file of its own, which no fault touches
    strict: bool = False  # an abort under a fault fails, whatever the build declares
    force: bool = False  # run even on a build that lacks what the scenario needs

    checks: tuple[Check, ...] = tuple(Check)
    patience: Annotated[Seconds, Field(gt=0)] = 10  # for an answer, before it is a hang
    memory_cap_mb: PositiveInt = 4096  # or less, on a device that has little free

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.rate and self.ramp:
            raise ValueError("a ramp chooses its own rates; give rate or ramp, not both")
        if self.ramp and self.faults:
            raise ValueError("a ramp takes no faults; use a fixed rate with them")
        if self.rests and (self.rate or self.ramp or self.faults or self.restart_every):
            raise ValueError("rests take no rate, ramp, faults or restart_every")
        if self.new_shapes and not self.vary_shapes:
            raise ValueError("new_shapes needs vary_shapes: true")
        if self.latency_bound is not None and not (self.rate or self.ramp):
            raise ValueError("latency_bound needs a rate or a ramp")
        if self.models and self.predictor != Predictor.OWN:
            raise ValueError("with several models each lane needs its own predictor")
        if reserved := {"threads", "place", "cache"} & self.options.keys():
            raise ValueError(f"{min(reserved)} is not an option; use --{min(reserved)}")
        return self

    @property
    def needs(self) -> frozenset[Capability]:
        """A build that lacks one of these skips the scenario."""
        wanted = {
            Capability.THREAD_LANES: self.predictor != Predictor.OWN,
            Capability.CLONE: self.predictor == Predictor.CLONE,
            Capability.SHARED_PREDICTOR: self.predictor == Predictor.SHARED,
            Capability.THREAD_COUNT: bool(self.thread_counts),
        }
        return frozenset(each for each, needed in wanted.items() if needed and not self.force)

    @property
    def trend_checks(self) -> tuple[Check, ...]:
        """The checks that apply: a trend needs one process under one load for some time."""
        if not self.duration or self.faults or self.restart_every or self.ramp:
            return ()
        if self.guard or self.rests:  # the first changes what is measured
            return ()
        speed_varies = self.new_shapes or (self.reload_every and len(self.thread_counts) > 1)
        return tuple(each for each in self.checks if not (each == Check.SLOWDOWN and speed_varies))


class Suite(Frozen):
    description: str = ""
    duration: Seconds = 30
    scenarios: Annotated[tuple[Scenario, ...], Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _is_no_matrix(cls, data: object) -> object:
        if isinstance(data, dict) and "matrix" in data:
            raise ValueError("it is a matrix; run it with `harness matrix`")
        return data

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        name, count = Counter(each.name for each in self.scenarios).most_common(1)[0]
        if count > 1:
            raise ValueError(f'{count} scenarios are named "{name}"; give each its own name')
        return self


ONCE = Scenario(name="once", description="One lane loads the model and runs each sample once.")
CACHED = Scenario(
    name="cached",
    description="Each inference has a new process, which finds the cache as the last one left it.",
    restart_every=1,
    warmup=1,
)
