"""What a gate is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from harness.campaigns.signoff.deliverables import Deliverable
from harness.campaigns.signoff.evidence import Evidence
from harness.campaigns.signoff.failures import Failures, failures_of
from harness.config.policy import Gates, Policy
from harness.core.build import Build
from harness.core.case import Case
from harness.core.result import Result
from harness.core.run import CaseRef
from harness.core.signoff import GateState


class Assessment(NamedTuple):
    """A gate's answer. With its deliverable's name and its waiver, it becomes a check."""

    state: GateState
    message: str
    wanted: Sequence[Case] = ()  # what could change it
    kind: str | None = None
    more_needed: int | None = None
    cases: Sequence[CaseRef] = ()
    next_step: str = ""
    compared: bool = False  # whether it rests on results of the last release


@dataclass(frozen=True)
class Review:
    """One deliverable, and all that is known of it."""

    deliverable: Deliverable
    policy: Policy
    evidence: Evidence
    last_release: Build | None
    emulated: bool  # whether the device of that name is emulated now

    @property
    def gates(self) -> Gates:
        return self.deliverable.gates

    @cached_property
    def failures(self) -> Failures:
        return failures_of(self.deliverable, self.evidence, self.policy.devices)

    @cached_property
    def any_result(self) -> Result | None:
        """A result that had the artifact that ships."""
        shipped = filter(self.deliverable.is_as_shipped, self.deliverable.required)
        ended = (stored.result for case in shipped for stored in self.evidence.of_case(case))
        failed = (each.result for each in self.failures.counted if each.ships)
        return next((result for result in chain(ended, failed) if result.artifact), None)

    def on_last_release(self, case: Case) -> Case:
        assert self.last_release
        return case.but(build=self.last_release.spec, expect=None)

    def lacking(self, message: str, cases: Sequence[Case]) -> Assessment:
        """Unproven for want of these cases, with what has changed since they last passed."""
        whys = dict.fromkeys(filter(None, map(self.evidence.why_not_reused, cases)))
        since = f". Earlier evidence does not count: {'; '.join(list(whys)[:2])}" if whys else ""
        return Assessment(GateState.UNPROVEN, message + since, cases)
