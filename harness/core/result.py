"""What came of a case."""

from datetime import datetime
from typing import TypeVar

from harness.core.build import Artifact, Build, Place
from harness.core.case import Case
from harness.core.compiled import CacheState
from harness.core.data import Choice, Frozen
from harness.core.device import DeviceFacts
from harness.core.finding import Finding
from harness.core.metrics import Metrics
from harness.core.model import Accuracy, Reading, Source


class Status(Choice):
    """A case against what its suite expects."""

    PASS = "pass"
    FAIL = "fail"
    XFAIL = "xfail"
    XPASS = "xpass"
    SKIP = "skip"
    ERROR = "error"  # the lab failed


class Outcome(Choice):
    """What the runtime did, whatever was expected."""

    WORKS = "works"
    WARNING = "warning"
    REFUSED = "refused"
    CRASHED = "crashed"  # or hung
    DEGRADED = "degraded"  # answered correctly, but leaked or slowed down
    FELL_BACK = "fell-back"  # answered correctly, but not in the place that was asked for
    WRONG = "wrong"  # loaded, and answered wrongly
    NOT_APPLICABLE = "not-applicable"
    NOT_RUN = "not-run"


class Stage(Choice):
    EXPORT = "export"
    CONVERT = "convert"
    PUSH = "push"
    LOAD = "load"
    RUN = "run"
    COMPARE = "compare"
    STRESS = "stress"


class Judgement(Frozen):
    """What analysis makes of the agent's events."""

    outcome: Outcome
    failed_stage: Stage | None = None
    findings: tuple[Finding, ...] = ()
    warnings: tuple[str, ...] = ()
    inconclusive: tuple[str, ...] = ()  # kinds whose detectors had too little data
    notes: tuple[str, ...] = ()  # such as what each fault did
    metrics: Metrics = Metrics()
    place_ran: Place | None = None
    cache_state: CacheState | None = None  # at the load that had the most to do


Judged = TypeVar("Judged", bound=Judgement)


class Result(Judgement):
    case: Case
    status: Status
    reason: str = ""  # why it was skipped, not run or expected to fail
    started: datetime
    ended: datetime
    attempts: int = 1
    emulated: bool = False
    # Each is None where the case ended before it was known.
    facts: DeviceFacts | None = None
    build: Build | None = None
    converter: Build | None = None
    source: Source | None = None
    artifact: Artifact | None = None
    golden_source: str | None = None
    accuracy: Accuracy | None = None
    readings: tuple[Reading, ...] = ()
    pushed_bytes: int = 0
    logs: tuple[str, ...] = ()  # relative to the run's folder
