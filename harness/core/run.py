"""A run: one invocation, and its verdict."""

from collections.abc import Set
from datetime import datetime
from pathlib import Path

from harness.core.data import Choice, Frozen
from harness.core.errors import ExitCode
from harness.core.result import Result, Status


class Verdict(Choice):
    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"

    @property
    def exit_code(self) -> ExitCode:
        return {"pass": ExitCode.OK, "fail": ExitCode.FAILED, "error": ExitCode.LAB}[self]


class Invocation(Frozen):
    """The flags that a command must be given again to find the same cases, as they were typed."""

    devices: str | None = None
    catalog: str | None = None
    suite: str | None = None
    models: tuple[str, ...] = ()


class Run(Frozen):
    id: str
    kind: str  # "stress", "matrix", ...
    suite: str | None = None
    suite_digest: str | None = None  # of what the suite says, whatever its layout and comments
    command: str
    invocation: Invocation = Invocation()
    seed: int
    folder: Path
    host: str
    harness_version: str
    started: datetime
    ended: datetime | None = None  # None while it runs, and for good if it was killed
    interrupted: bool = False
    conclusions: tuple[str, ...] = ()  # what a campaign makes of its cases together
    ruling: Verdict | None = None  # where the verdict rests on more than the run's own cases

    def verdict(self, statuses: Set[Status]) -> Verdict:
        """A failure outranks a lab fault, and a run that proved nothing is no pass."""
        if self.ruling and self.ended:
            return self.ruling
        if Status.FAIL in statuses:
            return Verdict.FAIL
        unfinished = self.interrupted or self.ended is None
        if unfinished or Status.ERROR in statuses or statuses <= {Status.SKIP}:
            return Verdict.ERROR
        return Verdict.PASS


class Excerpt(Frozen):
    """Some of a run's results."""

    run: Run
    results: tuple[Result, ...]


class CaseRef(Frozen):
    """A stored result, by the ids of its run and its case."""

    run: str
    case: str
