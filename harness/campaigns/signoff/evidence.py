"""Which stored results count for a subject: those of exactly this build and this artifact."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from harness.campaigns.signoff.subjects import Subject
from harness.core.build import Build
from harness.core.case import Case
from harness.core.digest import digest_of
from harness.core.errors import NotApplicableError, StageError
from harness.core.record import Record
from harness.core.result import Outcome, Result, Status
from harness.core.run import Run
from harness.core.scenario import ONCE, Scenario
from harness.core.signoff import Gate, GateCheck, GateState
from harness.scheduler.prepare.preparer import Preparer

PASSED = (Status.PASS, Status.XPASS)
FAILED = (Status.FAIL, Status.XFAIL)


class Seen(NamedTuple):
    run: Run
    result: Result


class Assessment(NamedTuple):
    check: GateCheck
    wanted: Sequence[Case] = ()  # what would settle it, if it is unproven


class Archive:
    """One build's stored results, asked for by the case that they would stand for."""

    def __init__(self, records: Sequence[Record], preparer: Preparer, emulated: bool) -> None:
        self._preparer = preparer
        self._found: dict[str, list[Seen]] = {}
        self._seen = [
            Seen(record.run, result)
            for record in records
            for result in record.results
            if result.outcome != Outcome.NOT_RUN
            # An emulated device may be unable to vouch for a build, and still show its defect.
            and (emulated or not result.emulated or result.status == Status.FAIL)
        ]

    def of_target(self, case: Case) -> list[Seen]:
        """Results for the case's device and artifact, in any scenario."""
        key = digest_of(case.but(scenario=ONCE))
        if key not in self._found:
            self._found[key] = [seen for seen in self._seen if self._stands_for(seen.result, case)]
        return self._found[key]

    def of_case(self, case: Case) -> list[Seen]:
        """Those among them that ran its scenario: in full, or until it failed."""
        return [
            seen
            for seen in self.of_target(case)
            if alike(seen.result.case.scenario, case.scenario)
            and (seen.result.status not in PASSED or _did_as_much(seen.result.case, case))
        ]

    def consulted(self) -> list[Record]:
        """Every result that has been asked for, by run."""
        asked = {id(seen) for found in self._found.values() for seen in found}
        by_run = groupby((seen for seen in self._seen if id(seen) in asked), lambda seen: seen.run)
        return [Record(run=run, results=[seen.result for seen in same]) for run, same in by_run]

    def _stands_for(self, result: Result, case: Case) -> bool:
        if _setting(result.case) != _setting(case) or not result.facts:
            return False
        try:
            if result.artifact:
                artifact = self._preparer.artifact(case, result.facts)
                return result.artifact.sha256 == artifact.sha256
            # The case ended before there was an artifact, so what it would be made from decides.
            converter = self._preparer.converter(case).build
            return (result.converter and result.converter.sha256) == converter.sha256 and (
                result.source is None or result.source.sha256 == self._preparer.source(case).sha256
            )
        except (NotApplicableError, StageError):
            return False


@dataclass(frozen=True)
class Dossier:
    """All that a gate needs to judge one subject."""

    subject: Subject
    archive: Archive
    last_release: Build | None
    released: Archive  # the last release's results
    confidence: float
    emulated: bool  # whether the device of that name is emulated now

    @property
    def results(self) -> list[Result]:
        """Of the model as it ships."""
        return [seen.result for seen in self.archive.of_target(self.subject.base)]

    def on_last_release(self, case: Case) -> Case:
        assert self.last_release
        return case.but(build=self.last_release.spec, expect=None)

    def says(
        self,
        gate: Gate,
        standing: GateState,
        message: str,
        wanted: Sequence[Case] = (),
        **more: object,
    ) -> Assessment:
        base = self.subject.base
        check = GateCheck(
            gate=gate,
            device=base.device,
            model=base.model.name,
            variant=self.subject.variant,
            emulated=self.emulated or any(result.emulated for result in self.results),
            standing=standing,
            message=message,
        )
        return Assessment(check.but(**more), wanted)


def lasting(record: Record) -> Record:
    """An earlier run, without the cases that were skipped for what their device then lacked.

    Those were converted but never got to the device, which may have its interpreter by now.
    """

    def was_turned_away(result: Result) -> bool:
        never_began = result.started == result.ended
        return result.status == Status.SKIP and bool(result.artifact) and never_began

    return record.but(results=[each for each in record.results if not was_turned_away(each)])


def alike(one: Scenario, other: Scenario) -> bool:
    """Whether two scenarios do the same, for however long."""
    incidental = {"name", "description", "duration", "share"}
    return one.model_dump(exclude=incidental) == other.model_dump(exclude=incidental)


def _did_as_much(ran: Case, asked: Case) -> bool:
    long_enough = ran.scenario.duration >= asked.scenario.duration * 0.999
    return long_enough and ran.model.samples == asked.model.samples


def _setting(case: Case) -> tuple[object, ...]:
    """What, besides the artifact, must be equal for one case to speak for another."""
    model = case.model
    return (
        *(case.device, model.name, case.shapes or model.shapes),
        *(model.tolerance, model.quantised, model.task),
        *(case.precision, case.flags, case.place, case.cache, case.threads),
    )
