"""Judges a build by a policy, and runs what is missing until the gates can be decided."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from harness.adapters.base import Adapter
from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.signoff.assessor import Appraisal, Wanted, appraise
from harness.campaigns.signoff.deliverables import Deliverable, deliverables
from harness.campaigns.signoff.evidence import Evidence
from harness.campaigns.signoff.present import Present
from harness.campaigns.signoff.review import Review
from harness.config.paths import build_beside
from harness.config.policy import Policy, read_policy
from harness.config.suites import find
from harness.core.build import Build
from harness.core.case import Case
from harness.core.digest import digest_of
from harness.core.errors import UsageError
from harness.core.record import Record
from harness.core.result import Outcome, Status
from harness.core.run import CaseRef, Excerpt
from harness.core.signoff import Exclusion, Gate, GateState, Signoff
from harness.report.manifest import attestation, write_manifest
from harness.report.signoff.story import reason
from harness.scheduler.cancel import CancelledError
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.runs.retention import keep_forever
from harness.store.evidence import EvidenceStore

DEFAULT_POLICY = "release"

_MOST_BATCHES = 10
_CUMULATIVE = (Gate.FAILURE_RATE, Gate.LATENCY, Gate.SLOWDOWN)  # a case again adds to their trials


def signoff(
    spec: str | None,
    settings: Settings,
    *,
    policy: str | Path = DEFAULT_POLICY,
    last_release: str | None = None,
    run_missing: bool = True,
) -> Record:
    """The record's details are the `Signoff`."""
    path = find(policy)
    rules, text = read_policy(path), path.read_bytes().decode(errors="replace")
    locations = _locations(rules, path, spec, last_release)
    if not (spec := spec or rules.build):
        raise UsageError("name the build to release, such as --build intree, or give --verify DIR.")
    with open_session("signoff", settings, suite=path.stem) as session:
        adapter = session.preparer.adapter(locations.get(spec, spec))
        release = _last_release(last_release or rules.last_release, locations, adapter, session)
        asked = deliverables(rules, path, spec, locations, session)
        gatherer = _Gatherer(rules, asked, release, session)
        appraisal = gatherer.gather(_MOST_BATCHES if run_missing else 0)
        outcome = Signoff(
            build=adapter.build,
            last_release=release,
            compared=appraisal.compared,
            policy_name=path.name,
            policy=text,
            today=gatherer.today,
            checks=appraisal.checks,
            waivers=rules.waivers,
            evidence=gatherer.cited(),
            not_reused=[Exclusion(**dict(it), why=why) for it, why in gatherer.not_reused.items()],
            not_counted=appraisal.not_counted,
            retractions=appraisal.retractions,
            lab_faults=gatherer.lab_faults.keys(),
            interrupted=session.cancel.is_set(),
        )
        keep_forever([session.run.id, *(excerpt.run.id for excerpt in outcome.evidence)])
        record = session.finish(reason(outcome), details=outcome)
        write_manifest(record.run.folder, attestation(outcome))
    return record


class _Gatherer:
    """Holds a policy's deliverables against the store, and adds to the store."""

    def __init__(
        self, policy: Policy, asked: Sequence[Deliverable], release: Build | None, session: Session
    ) -> None:
        self.today = datetime.now(UTC).date()
        self.cited: Callable[[], list[Excerpt]] = list  # by the last appraisal
        self.not_reused: dict[CaseRef, str] = {}
        self.lab_faults: dict[str, None] = {}
        self._policy, self._asked, self._release, self._session = policy, asked, release, session
        self._tried: set[str] = set()
        self._lost: set[tuple[str, str]] = set()  # a device, and the build that it could not run
        earlier = session.store.briefs(session.run.id).items()  # of a sign-off that is resumed
        self._ids = {case for case, brief in earlier if brief.outcome != Outcome.NOT_RUN}

    def gather(self, batches: int) -> Appraisal:
        """Runs what is missing, a batch at a time. An interruption keeps what has been seen."""
        session, appraisal = self._session, Appraisal()
        with suppress(CancelledError):
            appraisal = self._appraise(session.preparer)
            for _ in range(batches):
                if session.cancel.is_set() or not (cases := self._next_batch(appraisal)):
                    break
                ran = self._run(cases)
                with suppress(CancelledError):
                    if not session.cancel.is_set():
                        appraisal, ran = self._appraise(session.preparer), False
                if ran:  # the run's own preparer has stopped answering
                    appraisal = self._appraise(Preparer(session.catalog.builds, threading.Event()))
        return appraisal

    def _appraise(self, preparer: Preparer) -> Appraisal:
        session, policy = self._session, self._policy
        present = Present(session, preparer)
        evidence = Evidence(EvidenceStore(session.store), present, policy, session.run.id)
        reviews = [
            Review(it, policy, evidence, self._release, present.is_emulated(it.base.device))
            for it in self._asked
        ]
        appraisal = appraise(reviews, self.today)
        self.cited = evidence.cited
        for ref, why in evidence.not_reused.items():
            if ref.run != session.run.id:
                self.not_reused.setdefault(ref, why)
        self.lab_faults |= dict.fromkeys(present.faults.values())
        return appraisal

    def _next_batch(self, appraisal: Appraisal) -> list[Case]:
        """The suites go first, as evidence for most gates.

        Once a gate has failed, all that is left to learn is whether the failure is new, or has
        been mended on the device.
        """
        wanted = [
            each
            for each in appraisal.wanted
            if (each.case.device, each.case.build) not in self._lost
            and (each.gate in _CUMULATIVE or digest_of(each.case) not in self._tried)
        ]
        if any(it.blocks and it.standing == GateState.FAILED for it in appraisal.checks):
            wanted = [it for it in wanted if it.mends] or _of(Gate.REGRESSION, wanted)
        cases = {digest_of(it.case): it.case for it in _of(Gate.SUITES, wanted) or wanted}
        self._tried |= cases.keys()
        return list(cases.values())

    def _run(self, cases: Sequence[Case]) -> bool:
        """Whether any of them ran."""
        results = self._session.execute([self._renumbered(case) for case in cases])
        for result in results:
            if result.status == Status.ERROR:
                self._lost.add((result.case.device, result.case.build))
                self.lab_faults[result.reason] = None
        return any(result.outcome != Outcome.NOT_RUN for result in results)

    def _renumbered(self, case: Case) -> Case:
        while case.id in self._ids:
            case = case.but(repeat=case.repeat + 1)
        self._ids.add(case.id)
        return case


def _of(gate: Gate, wanted: Sequence[Wanted]) -> list[Wanted]:
    return [each for each in wanted if each.gate == gate]


def _locations(policy: Policy, file: Path, spec: str | None, last: str | None) -> dict[str, str]:
    """The builds that the policy names by a path, apart from those that the command line gives."""
    named = [not spec and policy.build, not last and policy.last_release]
    named += [model.converter for model in policy.models]
    full = {it: build_beside(file, it) for it in named if it and it not in (spec, last)}
    return {typed: found for typed, found in full.items() if found != typed}


def _last_release(
    spec: str | None, locations: dict[str, str], adapter: Adapter, session: Session
) -> Build | None:
    """The one named, or else the newest before this build that its adapter knows of."""
    build = adapter.build
    if spec:
        release = session.preparer.adapter(locations.get(spec, spec)).build.but(spec=spec)
        if release.sha256 == build.sha256:
            raise UsageError(f"the last release, {spec}, is the build itself. Name an earlier one.")
        return release
    earlier = (session.preparer.adapter(each).build for each in adapter.predecessors())
    return next((each for each in earlier if each.sha256 != build.sha256), None)
