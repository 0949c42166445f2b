"""Goldens by vote. Every reference has faults of its own, so two must agree."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from harness.analysis.comparison import HALF_DRIFT, Outputs, allowances, difference, drift
from harness.analysis.rounding import beyond_rounding
from harness.core.errors import LabError
from harness.core.model import Source
from harness.core.tolerance import QuantisedTolerance, Tolerance
from harness.core.workload import GoldenKind, Spread
from harness.models.references.base import (
    Cost,
    Feed,
    Infer,
    Reference,
    RejectedError,
    UnavailableError,
)


@dataclass(frozen=True)
class Voter:
    """A reference that has loaded the model."""

    title: str
    is_independent: bool
    gives_goldens: bool
    infer: Infer


@dataclass(frozen=True)
class Goldens:
    kind: GoldenKind
    outputs: Outputs = ()
    source: str | None = None
    doubt: str = ""  # why they are not independent
    voters: tuple[Voter, ...] = ()  # those that agree on them, their giver first
    trusted: Voter | None = None  # the quickest of those that gave these outputs


@dataclass(frozen=True)
class Agreement:
    """How near two references must be: as near as a runtime has to be to one."""

    tolerance: Tolerance
    precision: str
    rounding: dict[str, Spread] = field(default_factory=dict)

    def difference(self, ones: Outputs, others: Outputs) -> str | None:
        loose = self.precision != "fp32"
        # A user's tight tolerance must not make the references fall out, and so lose the golden.
        limits = zip(allowances(ones, self.tolerance), allowances(ones, Tolerance()), strict=True)
        for one, other, (own, usual) in zip(ones, others, limits, strict=True):
            allowed = [
                np.maximum(a, np.inf if loose else b) for a, b in zip(own, usual, strict=True)
            ]
            if found := difference(other, one, allowed):
                return found.words
        if not loose:
            return None
        if self.rounding:
            return beyond_rounding(ones, others, self.rounding)
        half = self.precision == "fp16"
        return drift(ones, others, HALF_DRIFT if half else QuantisedTolerance().error)


class ReferencePanel(ExitStack):
    """The references of one model. Each is loaded when it is first asked, and freed on exit."""

    def __init__(self, source: Source, references: Sequence[Reference], under_test: str) -> None:
        super().__init__()
        self._source, self._references, self._under_test = source, references, under_test
        self._loaded: dict[Reference, Voter | None] = {}
        self.obstacles: list[str] = []
        # numpy's idle threads would spin beside the compiler, and their number changes a golden.
        self.enter_context(threadpool_limits(1, "blas"))

    def voters(self) -> Iterator[Voter]:
        """Those that may choose the samples."""
        usual = (each for each in self._references if each.cost < Cost.LAST_RESORT)
        return filter(None, map(self._voter, usual))

    def vote(
        self, feeds: Sequence[Feed], first: Voter, answers: Outputs, agreement: Agreement
    ) -> Goldens:
        """Ask one after another, until two agree with each other and one of them is independent."""
        votes, disputes = [(first, answers)], []
        for reference in self._references:
            if (
                reference.cost == Cost.LAST_RESORT
                and len(votes) == 1
                and votes[0][0].is_independent
            ):
                break
            voter = self._voter(reference)
            if voter is None or voter is first or (own := self._answers(voter, feeds)) is None:
                continue
            for earlier, theirs in votes:
                if words := agreement.difference(theirs, own):
                    disputes.append(f"{earlier.title} and {voter.title} disagree ({words})")
                elif earlier.is_independent or voter.is_independent:
                    titles = [each.title for each in (earlier, voter) if each.is_independent]
                    return Goldens(
                        GoldenKind.INDEPENDENT,
                        theirs if earlier.is_independent else own,
                        ", confirmed by ".join(titles),
                        voters=(earlier, voter) if earlier.is_independent else (voter, earlier),
                        trusted=earlier,
                    )
            votes.append((voter, own))
        if disputes:
            return Goldens(GoldenKind.NONE, doubt=f"{disputes[0]}, and no third decides")
        if first.is_independent:
            return Goldens(
                GoldenKind.INDEPENDENT, answers, first.title, voters=(first,), trusted=first
            )
        # Still better than a quiet run: it shows what the optimiser breaks.
        source = f"{first.title}, unoptimised"
        doubt = "; ".join([f"{first.title} may have the kernels under test", *self.obstacles])
        return Goldens(GoldenKind.SELF, answers, source, doubt, trusted=first)

    def _voter(self, reference: Reference) -> Voter | None:
        if reference not in self._loaded:
            self._loaded[reference], title = None, reference.title(self._source)
            try:
                infer = self.enter_context(reference.load(self._source))
            except RejectedError as error:
                self.obstacles.append(f"{title} cannot load the model: {error}")
            except LabError as error:
                raise UnavailableError(title, error) from None
            else:
                independent = self._under_test not in reference.shares_kernels_with
                self._loaded[reference] = Voter(title, independent, reference.gives_goldens, infer)
        return self._loaded[reference]

    def _answers(self, voter: Voter, feeds: Sequence[Feed]) -> Outputs | None:
        try:
            return [voter.infer(feed) for feed in feeds]
        except RejectedError as error:
            self.obstacles.append(f"{voter.title} cannot run the model: {error}")
            return None
