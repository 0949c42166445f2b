"""What came of a case."""

from datetime import datetime

from harness.core.accuracy import LabelledAccuracy
from harness.core.build import Arithmetic, Artifact, Build, Capability, Place
from harness.core.case import Case
from harness.core.compiled import CacheState
from harness.core.data import Choice, Frozen
from harness.core.device import DeviceFacts
from harness.core.exhibits import Exhibits
from harness.core.finding import Finding
from harness.core.fingerprint import Fingerprint
from harness.core.metrics import Metrics
from harness.core.model import Source
from harness.core.workload import Accuracy, GoldenKind, Reading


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


class Symptom(Choice):
    """How a runtime's failure showed."""

    WRONG_ANSWER = "wrong-answer"
    DEATH = "death"  # or a hang
    ERROR = "error"
    FALL_BACK = "fall-back"


class Judgement(Frozen):
    """What analysis makes of the agent's events. It has findings, and no verdict."""

    findings: tuple[Finding, ...] = ()
    symptoms: tuple[Symptom, ...] = ()
    failed_stage: Stage | None = None
    warnings: tuple[str, ...] = ()
    inconclusive: tuple[str, ...] = ()  # kinds whose detectors had too little data
    notes: tuple[str, ...] = ()  # such as what each fault did
    lacks: tuple[Capability, ...] = ()  # what the scenario needs, and the worker turned out to lack
    metrics: Metrics = Metrics()
    place_ran: Place | None = None
    fell_back: bool = False  # whether `place_ran` does not count as the place that was asked for
    arithmetic: Arithmetic | None = None  # that the outputs were judged as
    cache_state: CacheState | None = None  # at the load that had the most to do
    golden_kind: GoldenKind | None = None
    golden_source: str | None = None
    accuracy: Accuracy | None = None
    readings: tuple[Reading, ...] = ()
    exhibits: Exhibits = Exhibits()
    labelled: LabelledAccuracy | None = None


class Provenance(Frozen):
    """What a case ran on and with. Each is None where the case ended before it was known."""

    emulated: bool = False
    facts: DeviceFacts | None = None
    build: Build | None = None
    converter: Build | None = None
    source: Source | None = None
    artifact: Artifact | None = None
    fingerprint: Fingerprint | None = None


class Result(Judgement, Provenance):
    case: Case
    outcome: Outcome
    status: Status
    reason: str = ""  # why it was skipped, not run or expected to fail
    started: datetime
    ended: datetime
    attempts: int = 1
    pushed_bytes: int = 0
    logs: tuple[str, ...] = ()  # relative to the run's folder
