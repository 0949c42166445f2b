"""What a matrix, a benchmark or an investigation learns beyond its results."""

from typing import Literal

from harness.core.data import Choice, Frozen
from harness.core.result import Outcome
from harness.core.run import Run


class ChangeKind(Choice):
    BROKEN = "newly-broken"
    DROPPED = "no-longer-tested"  # it worked, and is now not applicable
    SLOWER = "slower"
    FIXED = "fixed"


class Change(Frozen):
    case: str
    kind: ChangeKind
    cause: str  # the finding that came or went
    was: Outcome
    since: str  # the run in which it was so
    ratio: float | None = None  # of median latencies, where the cell is slower
    also: tuple[str, ...] = ()  # what else differs from then: builds, model, device


class Lapse(Frozen):
    """A device on which every cell is skipped, though some ran under the very same suite."""

    device: str
    cells: tuple[str, ...]  # those that ran
    since: str  # the run in which they last did


class Past(Frozen):
    """A matrix run set against earlier ones."""

    kind: Literal["matrix"] = "matrix"
    format: Literal[1] = 1
    baseline: Run | None = None
    compared: int = 0  # cells that ran both then and now
    changes: tuple[Change, ...] = ()
    lapses: tuple[Lapse, ...] = ()
    nights: tuple[Run, ...] = ()  # earlier runs, oldest first
    history: dict[str, tuple[Outcome | None, ...]] = {}  # for each cell, its outcome each night
    # For each cell, the nights on which the suite expected its failure. None: not recorded.
    expected: dict[str, tuple[int, ...]] | None = None


class OperatorTime(Frozen):
    name: str
    nodes: int
    ms: float  # in one inference
    share: float


class Profiles(Frozen):
    """Where the time goes in each of a benchmark's builds."""

    kind: Literal["bench"] = "bench"
    operators: dict[str, tuple[OperatorTime, ...]] = {}  # by the case's id, dearest first


class Bearing(Choice):
    NEEDED = "needed"
    RULED_OUT = "ruled-out"
    UNDECIDED = "undecided"


class Experiment(Frozen):
    factor: str
    bearing: Bearing
    failures: int = 0
    runs: int = 0
    p_value: float | None = None
    message: str


class Investigation(Frozen):
    kind: Literal["investigate"] = "investigate"
    failure: str  # the kind of finding
    experiments: tuple[Experiment, ...] = ()
