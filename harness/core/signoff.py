"""A sign-off: the gates' checks, the waivers, and the decision that follows from them."""

from datetime import date, datetime
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from harness.core.build import Build
from harness.core.data import Choice, Frozen
from harness.core.run import CaseRef, Excerpt, Verdict

Reason = Annotated[str, Field(pattern=r"\S"), AfterValidator(lambda text: " ".join(text.split()))]
"""A person's words, on one line, so that none of them can pass for a line of the harness's."""


class Gate(Choice):
    SUITES = "suites"
    REGRESSION = "regression"
    ACCURACY = "accuracy"
    FAILURE_RATE = "failure_rate"
    GROWTH = "growth"
    LATENCY = "latency"
    SLOWDOWN = "slowdown"
    PEAK_MEMORY = "peak_memory"
    MODEL_SIZE = "model_size"
    VERSIONS = "versions"


class GateState(Choice):
    MET = "met"
    FAILED = "failed"
    UNPROVEN = "unproven"
    WARNING = "warning"
    NOT_APPLICABLE = "not-applicable"


class Waiver(Frozen):
    gate: Gate
    device: str = "*"
    model: str = "*"
    kinds: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = ()
    reason: Reason
    expires: date  # its last day, in UTC

    def covers(self, check: "GateCheck", today: date) -> bool:
        return (
            today <= self.expires
            and check.gate == self.gate
            and fnmatchcase(check.device, self.device)
            and fnmatchcase(check.model, self.model)
            and (not self.kinds or check.kind in self.kinds)
        )


class GateCheck(Frozen):
    """One gate, or one part of it, for one model on one device."""

    gate: Gate
    device: str
    model: str
    variant: str = ""  # tells apart a policy's entries for one model: "int8-weights"
    emulated: bool = False
    standing: GateState
    message: str
    kind: str | None = None  # of the failure or the doubt, for a waiver to name
    more_needed: int | None = None  # trials
    waiver: Waiver | None = None
    cases: tuple[CaseRef, ...] = ()  # those behind a check that is not met
    next_step: str = ""

    @property
    def blocks(self) -> bool:
        return self.standing in (GateState.FAILED, GateState.UNPROVEN) and not self.waiver


class Retraction(CaseRef):
    """Somebody's word that a stored failure was the lab's mistake, or their own."""

    reason: Reason
    user: str
    made: datetime


class Exclusion(CaseRef):
    """A stored result that a sign-off did not count, and why."""

    why: str


class Decision(Choice):
    GO = "go"
    NO_GO = "no-go"
    NOT_ENOUGH_EVIDENCE = "not-enough-evidence"

    @property
    def verdict(self) -> Verdict:
        return {"go": Verdict.PASS, "no-go": Verdict.FAIL}.get(self, Verdict.ERROR)


class Signoff(Frozen):
    """All that a sign-off's pages show, beside the cases that it ran itself."""

    kind: Literal["signoff"] = "signoff"
    build: Build
    last_release: Build | None
    compared: bool = False  # whether any gate really held the build against the last release
    policy_name: str
    policy: str  # the file's text
    today: date
    checks: tuple[GateCheck, ...]
    waivers: tuple[Waiver, ...]
    evidence: tuple[Excerpt, ...]  # the results that the checks rest on, by run
    not_reused: tuple[Exclusion, ...] = ()  # earlier passes, with what has changed since
    not_counted: tuple[Exclusion, ...] = ()  # failures of this build that the policy passes over
    retractions: tuple[Retraction, ...] = ()  # of failures that would otherwise count
    lab_faults: tuple[str, ...] = ()  # why cases that it wanted could not run
    interrupted: bool = False

    @property
    def decision(self) -> Decision:
        blocking = {check.standing for check in self.checks if check.blocks}
        if GateState.FAILED in blocking:
            return Decision.NO_GO
        # Waivers excuse gates. They cannot release a build that has never given a right answer.
        proven = any(c.gate == Gate.SUITES and c.standing == GateState.MET for c in self.checks)
        if blocking or not proven or self.interrupted:
            return Decision.NOT_ENOUGH_EVIDENCE
        return Decision.GO

    def use_of(self, waiver: Waiver) -> str:
        if waiver.expires < self.today:
            return "expired"
        return "in use" if any(check.waiver == waiver for check in self.checks) else "not needed"
