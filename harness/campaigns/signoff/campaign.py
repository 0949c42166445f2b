"""Judges a build by a policy, and runs what is missing until the gates can be decided."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from packaging.version import Version

from harness.adapters.intree.trees import releases
from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.signoff import artifacts, correctness, reliability, timing
from harness.campaigns.signoff.evidence import Archive, Assessment, Dossier, lasting
from harness.campaigns.signoff.subjects import Subject, subjects
from harness.config.policy import Policy
from harness.config.reader import read
from harness.config.suites import find
from harness.core.build import Build
from harness.core.case import Case
from harness.core.digest import digest_of
from harness.core.errors import UsageError
from harness.core.record import Record
from harness.core.result import Status
from harness.core.run import Excerpt
from harness.core.signoff import Gate, GateState, Signoff
from harness.report.manifest import attestation, write_manifest
from harness.report.signoff.story import reason
from harness.scheduler.runs.retention import keep_forever

DEFAULT_POLICY = "release"

_GATES = (
    correctness.suites,
    correctness.regression,
    reliability.failure_rate,
    reliability.growth,
    timing.latency,
    timing.slowdown,
    timing.peak_memory,
    artifacts.model_size,
    artifacts.versions,
)
_MOST_BATCHES = 8
_EMULATED = "the device is emulated, and the policy does not say accept_emulated"


def signoff(
    spec: str,
    settings: Settings,
    *,
    policy: str | Path = DEFAULT_POLICY,
    last_release: str | None = None,
    run_missing: bool = True,
) -> Record:
    path = find(policy)
    rules = read(path, Policy)
    text = path.read_bytes()
    with open_session("signoff", settings, suite=path.stem) as session:
        build = _build(spec, session)
        release = _last_release(last_release or rules.last_release, build, session)
        assessor = _Assessor(rules, subjects(rules, path.parent, spec, session), session)
        assessments = assessor.assess(build, release)
        for _ in range(_MOST_BATCHES if run_missing else 0):
            if session.cancel.is_set() or not assessor.run(_next_batch(assessments)):
                break
            assessments = assessor.assess(build, release)
        outcome = Signoff(
            build=build,
            last_release=release,
            policy_name=path.name,
            today=assessor.today,
            checks=[assessment.check for assessment in assessments],
            waivers=rules.waivers,
            policy=text.decode(errors="replace"),
            evidence=[Excerpt(run=it.run, results=it.results) for it in assessor.evidence],
            compared=bool(
                release
                and any(
                    it.check.gate in (Gate.REGRESSION, Gate.SLOWDOWN)
                    and it.check.standing in (GateState.MET, GateState.FAILED)
                    for it in assessments
                )
            ),
            lab_faults=tuple(assessor.lab_faults),
            interrupted=session.cancel.is_set(),
        )
        keep_forever([session.run.id, *(excerpt.run.id for excerpt in outcome.evidence)])
        record = session.finish(reason(outcome), details=outcome)
        write_manifest(record.run.folder, attestation(outcome))
    return record


class _Assessor:
    """Holds a policy's subjects against the store, and adds to the store."""

    def __init__(self, policy: Policy, subjects: Sequence[Subject], session: Session) -> None:
        self.today = datetime.now(UTC).date()
        self.evidence: list[Record] = []
        self._policy, self._subjects, self._session = policy, subjects, session
        self._emulated = {name for name, device in session.devices.items() if device.emulated}
        self._down: set[str] = set()
        self.lab_faults: dict[str, None] = {}
        self._ids: set[str] = set()

    def assess(self, build: Build, release: Build | None) -> list[Assessment]:
        archive, released = self._archive(build), self._archive(release)
        found = []
        for subject in self._subjects:
            emulated = subject.base.device in self._emulated
            dossier = Dossier(
                subject, archive, release, released, self._policy.confidence, emulated
            )
            found += [self._settled(each) for gate in _GATES for each in gate(dossier)]
        self.evidence = [*archive.consulted(), *released.consulted()]
        return found

    def run(self, cases: Iterable[Case]) -> bool:
        """False if there is nothing to run."""
        distinct = {digest_of(case): case for case in cases if case.device not in self._down}
        if not distinct:
            return False
        results = self._session.execute([self._renumbered(case) for case in distinct.values()])
        self._down |= {result.case.device for result in results if result.status == Status.ERROR}
        self.lab_faults |= {it.reason: None for it in results if it.status == Status.ERROR}
        self._emulated |= {result.case.device for result in results if result.emulated}
        return True

    def _archive(self, build: Build | None) -> Archive:
        records = self._session.store.evidence(build.sha256) if build else []
        records = [it if it.run.id == self._session.run.id else lasting(it) for it in records]
        return Archive(records, self._session.preparer, self._policy.accept_emulated)

    def _settled(self, assessment: Assessment) -> Assessment:
        """With its waiver, and wanting no case that could not change the decision."""
        check, wanted = assessment
        if not check.blocks:
            return Assessment(check)
        waiver = next((w for w in self._policy.waivers if w.covers(check, self.today)), None)
        unproven = check.standing == GateState.UNPROVEN
        if unproven and check.device in self._emulated and not self._policy.accept_emulated:
            check, wanted = check.but(message=_EMULATED, more_needed=None), ()
        return Assessment(check.but(waiver=waiver), wanted if unproven and not waiver else ())

    def _renumbered(self, case: Case) -> Case:
        while case.id in self._ids:
            case = case.but(repeat=case.repeat + 1)
        self._ids.add(case.id)
        return case


def _next_batch(assessments: Sequence[Assessment]) -> list[Case]:
    """The suites go first, since they are evidence for most gates.

    Once a gate has failed, all that is left to learn is whether the failure is new.
    """

    def wanted(*gates: Gate) -> list[Case]:
        return [case for check, cases in assessments if check.gate in gates for case in cases]

    if any(check.blocks and check.standing == GateState.FAILED for check, _ in assessments):
        return wanted(Gate.REGRESSION)
    return wanted(Gate.SUITES) or wanted(*Gate)


def _build(spec: str, session: Session) -> Build:
    return session.preparer.adapter(spec).build


def _last_release(spec: str | None, build: Build, session: Session) -> Build | None:
    """The one named, or for the in-tree runtime the newest release before this build."""
    if spec:
        release = _build(spec, session).but(spec=spec)
        if release.sha256 == build.sha256:
            raise UsageError(f"the last release, {spec}, is the build itself. Name an earlier one.")
        return release
    if build.spec.partition("@")[0] != "intree":
        return None
    earlier = [name for name in releases() if Version(name) <= Version(build.version)]
    builds = (_build(f"intree@{name}", session) for name in reversed(earlier))
    return next((each for each in builds if each.sha256 != build.sha256), None)
