"""A sign-off: the gates' checks, the waivers, and the decision that follows from them."""

from datetime import date
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import BeforeValidator, Field

from harness.core.build import Build
from harness.core.data import Choice, Frozen
from harness.core.record import Record
from harness.core.result import Status
from harness.core.run import Verdict


class Gate(Choice):
    SUITES = "suites"
    REGRESSION = "regression"
    FAILURE_RATE = "failure_rate"
    GROWTH = "growth"
    LATENCY = "latency"
    SLOWDOWN = "slowdown"
    PEAK_MEMORY = "peak_memory"
    MODEL_SIZE = "model_size"
    VERSIONS = "versions"


class Standing(Choice):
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
    reason: str = Field(pattern=r"\S")
    expires: date  # its last day, in UTC

    def covers(self, check: "Check", today: date) -> bool:
        return (
            today <= self.expires
            and check.gate == self.gate
            and fnmatchcase(check.device, self.device)
            and fnmatchcase(check.model, self.model)
            and (not self.kinds or check.kind in self.kinds)
        )


class Check(Frozen):
    """One gate, or one part of it, for one model on one device."""

    gate: Gate
    device: str
    model: str
    variant: str = ""  # tells apart a policy's entries for one model: "int8-weights"
    emulated: bool = False
    standing: Standing
    message: str
    kind: str | None = None  # of the failure, where there is one
    more_needed: int | None = None  # trials
    waiver: Waiver | None = None

    @property
    def blocks(self) -> bool:
        return self.standing in (Standing.FAILED, Standing.UNPROVEN) and not self.waiver


class Decision(Choice):
    GO = "go"
    NO_GO = "no-go"
    NOT_ENOUGH_EVIDENCE = "not-enough-evidence"

    @property
    def verdict(self) -> Verdict:
        return {"go": Verdict.PASS, "no-go": Verdict.FAIL}.get(self, Verdict.ERROR)


class Signoff(Frozen):
    build: Build
    last_release: Build | None
    policy_name: str
    today: date
    checks: tuple[Check, ...]
    waivers: tuple[Waiver, ...]
    evidence: tuple[Record, ...]  # the results that the checks rest on, by run
    record: Record  # what this sign-off ran itself

    @property
    def decision(self) -> Decision:
        blocking = {check.standing for check in self.checks if check.blocks}
        if Standing.FAILED in blocking:
            return Decision.NO_GO
        # Waivers excuse gates. They cannot release a build that has never given a right answer.
        proven = any(c.gate == Gate.SUITES and c.standing == Standing.MET for c in self.checks)
        if blocking or not proven or self.record.run.interrupted:
            return Decision.NOT_ENOUGH_EVIDENCE
        return Decision.GO

    @property
    def lab_faults(self) -> list[str]:
        """Why cases that this sign-off wanted could not run."""
        results = self.record.results
        return list(dict.fromkeys(r.reason for r in results if r.status == Status.ERROR))

    def use_of(self, waiver: Waiver) -> str:
        if waiver.expires < self.today:
            return "expired"
        return "in use" if any(check.waiver == waiver for check in self.checks) else "not needed"
