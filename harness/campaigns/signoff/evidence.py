"""The stored results that count for a case. Only those that a gate asks for are read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from harness.campaigns.signoff import rule
from harness.campaigns.signoff.present import Present
from harness.config.policy import Policy
from harness.core.case import Case
from harness.core.fingerprint import UNKNOWN, Digests, Fingerprint
from harness.core.result import Result, Status
from harness.core.run import CaseRef, Excerpt
from harness.core.scenario import ONCE, Scenario
from harness.core.scrubbing import scrubbed
from harness.core.signoff import Retraction
from harness.store.evidence import EvidenceStore, ResultKey

PASSED = (Status.PASS, Status.XPASS)
FAILED = (Status.FAIL, Status.XFAIL)


class Stored(NamedTuple):
    row: ResultKey
    result: Result

    @property
    def ref(self) -> CaseRef:
        return CaseRef(run=self.row.run, case=self.row.case)


@dataclass(frozen=True)
class Recurrence:
    """One failure, and every time that it was seen again with nothing changed."""

    result: Result  # the newest
    rows: tuple[ResultKey, ...]  # those that stand, newest first
    retractions: tuple[Retraction, ...]  # of the others

    @property
    def ref(self) -> CaseRef:
        return CaseRef(run=self.rows[0].run, case=self.rows[0].case)


class Evidence:
    """The store as it is at one moment of a sign-off, whose own run is `run`."""

    def __init__(self, store: EvidenceStore, present: Present, policy: Policy, run: str) -> None:
        self.not_reused: dict[CaseRef, str] = {}
        self.run = run
        self._store, self._present, self._policy = store, present, policy
        self._oldest = datetime.now(UTC) - timedelta(seconds=policy.max_age)
        self._read: dict[ResultKey, Result] = {}
        self._cited: set[ResultKey] = set()
        self._by_setup: dict[str, list[list[ResultKey]]] = {}
        self._by_build: dict[str, list[Recurrence]] = {}

    def of_case(self, case: Case) -> Iterator[Stored]:
        """The results with the case's whole fingerprint, newest first: run in full, or failed."""
        for stored in self._matching(case, lambda it: rule.alike(it, case.scenario)):
            if stored.result.status not in PASSED or rule.did_as_much(stored.result, case):
                yield self._cite(stored)

    def passes(self, case: Case, wanted: Callable[[Scenario], object]) -> Iterator[Stored]:
        """The passes, newest first, of the case in any wanted scenario that has it alone."""
        for stored in self._matching(case, lambda it: not it.models and wanted(it)):
            if stored.result.status in PASSED:
                yield self._cite(stored)

    def passes_by_run(
        self, case: Case, wanted: Callable[[Scenario], object]
    ) -> Iterator[list[Result]]:
        """The same, a run at a time."""
        runs = defaultdict(list)
        series = self._series(case, lambda it: not it.models and wanted(it))
        for row in sorted((row for rows in series for row in rows), reverse=True):
            runs[row.run].append(row)
        for rows in runs.values():
            yield list(self.cite(row for row in rows if self._result(row).status in PASSED))

    def failures(self, case: Case) -> list[Recurrence]:
        """Those of the case's build and artifact, at any age, on any device and in any place."""
        found = [each for build in self._present.builds(case) for each in self._failures_of(build)]
        return [each for each in found if self._present.has_artifact_of(case, each.result)]

    def artifact_bytes(self, case: Case) -> int | None:
        return self._present.artifact_bytes(case)

    def is_on_device(self, failure: Result, case: Case) -> bool:
        return failure.case.device == case.device or self._present.is_other_name_for(
            failure, case.device
        )

    def has_own_files_of(self, failure: Result, case: Case) -> bool:
        """Whether the build on the case's device still has the files with which it failed.

        Until the device shows otherwise, it has.
        """
        then = failure.fingerprint
        if not (then and then.files and (now := self._present.fingerprint(case))):
            return True
        on_device = self._present.on_device(case.device, rule.paths_to_check(then, now))
        return on_device is None or rule.has_same_own_files(then, now, on_device, self._used(case))

    def cite(self, rows: Iterable[ResultKey]) -> Iterator[Result]:
        """Reads results that a check then rests on."""
        return (self._cite(Stored(row, self._result(row))).result for row in rows)

    def why_not_reused(self, case: Case) -> str | None:
        """What is wrong with the last pass of a case that has no evidence, if it had one."""
        row = self._store.last_pass(case.id)
        if not (row and (now := self._present.fingerprint(case))):
            return self._present.faults.get(case.device)
        result = self._result(row)
        why = "; ".join(self._objections(result, now))
        if not why and not self._lasts(row, result, case):
            why = "the device did not show which files the worker loaded"
        if not why and result.ended < self._oldest:
            why = f"it passed on {result.ended:%Y-%m-%d}, which is longer ago than max_age"
        if not why and not rule.did_as_much(result, case):
            why = f"it ran for only {result.case.scenario.duration:g} s"
        if why:
            self.not_reused[Stored(row, result).ref] = why
        return why or None

    def cited(self) -> list[Excerpt]:
        """Every result that a gate has been given, by run, oldest first."""
        by_run = defaultdict(list)
        for row in sorted(self._cited):
            by_run[row.run].append(self._read[row])
        return [
            Excerpt(run=self._store.run(run), results=map(scrubbed, it))
            for run, it in by_run.items()
        ]

    def _matching(self, case: Case, wanted: Callable[[Scenario], object]) -> Iterator[Stored]:
        rows = [row for series in self._series(case, wanted) for row in series]
        return (Stored(row, self._result(row)) for row in sorted(rows, reverse=True))

    def _series(
        self, case: Case, wanted: Callable[[Scenario], object]
    ) -> Iterator[list[ResultKey]]:
        """Results with one fingerprint stand or fall together, so only the newest is read."""
        if not any(map(self._store.has_results, self._present.builds(case))):
            return  # and nothing need be converted to see that
        if not (setup := self._present.fingerprint(case)):
            return
        key = setup.setup_sha256
        if key not in self._by_setup:
            self._by_setup[key] = self._store.by_fingerprint(key, self._oldest)
        for rows in self._by_setup[key]:
            newest = self._result(rows[0])
            if not wanted(scenario := newest.case.scenario):
                continue
            same = rule.alike(scenario, case.scenario)
            now = setup if same else self._present.fingerprint(case.but(scenario=scenario))
            if now and not self._objections(newest, now):
                lasts = self._lasts(rows[0], newest, case)
                yield [row for row in rows if lasts or row.run == self.run]

    def _objections(self, result: Result, now: Fingerprint) -> list[str]:
        then, device = result.fingerprint, result.case.device
        if not then:
            return ["it was stored by an earlier release of the harness, with no fingerprint"]
        on_device = self._present.on_device(device, rule.paths_to_check(then, now))
        if on_device is None:
            return [self._present.faults[device]]
        if edited := [path for path, digest in then.files.items() if digest == UNKNOWN]:
            return [f"{edited[0]} changed while the case ran"]
        if changed := rule.changes(then, now, on_device):
            return changed
        if result.emulated and not self._policy.accept_emulated:
            return ["the device is emulated"]
        return []

    def _lasts(self, row: ResultKey, result: Result, case: Case) -> bool:
        """Whether it can serve a later run: the files that it loaded are known, or it had none."""
        then = result.fingerprint
        if not then or then.loaded is not None or not then.workload:
            return bool(then)
        if not (result.status == Status.SKIP and result.case.scenario.guard):
            return False
        # A worker that could not be guarded stays so, while results as old still have its files.
        plain = self._series(case.but(scenario=ONCE), lambda it: not (it.guard or it.models))
        return any(each.run == row.run or each < row for rows in plain for each in rows)

    def _used(self, case: Case) -> Digests:
        newest = (self._result(rows[0]) for rows in self._series(case, lambda it: not it.models))
        listed = (each.fingerprint.files for each in newest if each.fingerprint)
        return {path: digest for files in listed for path, digest in files.items()}

    def _failures_of(self, build: str) -> list[Recurrence]:
        if build not in self._by_build:
            self._by_build[build] = []
            for series in self._store.failures(build):
                standing = tuple(row for row, retraction in series if not retraction)
                retractions = tuple(retraction for _, retraction in series if retraction)
                newest = self._result(standing[0] if standing else series[0][0])
                self._by_build[build].append(Recurrence(newest, standing, retractions))
        return self._by_build[build]

    def _result(self, row: ResultKey) -> Result:
        if row not in self._read:
            self._read[row] = self._store.result(row)
        return self._read[row]

    def _cite(self, stored: Stored) -> Stored:
        self._cited.add(stored.row)
        return stored
