"""What a policy asks of a build: each model on each device, and the cases that it must pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from harness.campaigns.matrix.cells import cells_of
from harness.campaigns.session import Session
from harness.campaigns.signoff.rule import places_of
from harness.campaigns.suites import share_out
from harness.config.matrix import Axes, MatrixSuite
from harness.config.paths import name_or_path
from harness.config.policy import Gates, Policy, Shipped
from harness.config.reader import read
from harness.config.suites import find, kind_of
from harness.core.accuracy import ACCURACY
from harness.core.case import Case
from harness.core.errors import unknown_name
from harness.core.scenario import ONCE, Scenario, Suite
from harness.models.datasets import is_labelled

_FORM = ("converter", "export", "precision", "flags", "place", "cache", "threads", "shapes")


@dataclass(frozen=True)
class Deliverable:
    """One of the policy's models, in the form in which it ships, on one of its devices."""

    base: Case  # in no scenario of note
    variant: str
    gates: Gates
    places: frozenset[str]  # in which it may run
    required: tuple[Case, ...]
    notes: tuple[str, ...] = ()  # on how the required cases were chosen

    def case(self, scenario: Scenario) -> Case:
        return self.base.but(scenario=scenario)

    def is_as_shipped(self, case: Case) -> bool:
        return _same_form(case, self.base)

    def title(self, case: Case) -> str:
        """A case's id without the device, the model and the build, which a check names already."""
        options = ",".join(f"{key}={it}" for key, it in case.options.items() if key != "repeat")
        return f"{case.scenario.name} ({options})" if options else case.scenario.name


def deliverables(
    policy: Policy, file: Path, spec: str, locations: dict[str, str], session: Session
) -> list[Deliverable]:
    """`locations` has the full spec of each build that the policy's `file` names by a path."""
    for device in policy.devices:
        if device not in session.devices:
            raise unknown_name("device", device, session.devices)
    suites = {name: _read_suite(find(_beside(file, name))) for name in policy.suites}
    found = []
    for device, entry in product(dict.fromkeys(policy.devices), policy.models):
        model = entry.name if entry.name in session.catalog.models else _beside(file, entry.name)
        base = Case(
            **entry.model_dump(exclude={"name", "gates"}),
            device=device,
            model=session.catalog.model(model),
            scenario=ONCE,
            build=spec,
            locations=locations,
            seed=session.run.seed,
        )
        places = places_of(base.place, session.preparer.runtime(base).places)
        required, notes = [], []
        for name, suite in suites.items():
            if isinstance(suite, Suite):
                required += _scenarios(suite, base, policy.duration, session)
                continue
            cells = [it for it in _column(suite, base, model, session) if it.place in places]
            required += cells or [base.but(scenario=suite.stress or ONCE)]
            if not cells or spec not in _runtimes(suite):
                notes.append(
                    f"{name} has no cell for this runtime, so the build's own cell was run"
                )
        if not any(_same_form(case, base) for case in required):  # as a matrix need not have
            required.append(base)
        if is_labelled(base.model):
            required.append(base.but(scenario=ACCURACY))
        gates = policy.gates_of(entry)
        found.append(Deliverable(base, _variant(entry), gates, places, (*required,), (*notes,)))
    asked = {case.scenario.name for each in found for case in each.required}
    for name in set(policy.must_run) - asked:
        raise unknown_name("scenario under must_run:", name, asked)
    return found


def _same_form(one: Case, other: Case) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in _FORM)


def _beside(file: Path, name: str) -> str:
    return name_or_path(file, name) if "/" in name or "." in name else name


def _read_suite(path: Path) -> Suite | MatrixSuite:
    return read(path, MatrixSuite) if kind_of(path) == "matrix" else read(path, Suite)


def _scenarios(suite: Suite, base: Case, duration: float | None, session: Session) -> list[Case]:
    able = session.preparer.runtime(base).build.capabilities
    timed = share_out(suite.duration if duration is None else duration, suite.scenarios, able)
    return [
        base.but(scenario=each, beside=tuple(map(session.catalog.model, each.models)))
        for each in timed
    ]


def _column(suite: MatrixSuite, base: Case, model: str, session: Session) -> Iterator[Case]:
    """The build's cells: files from each converter of its own kind."""
    widened = suite.but(
        matrix=suite.matrix.but(runtime=[*dict.fromkeys((*suite.matrix.runtime, base.build))]),
        # A matrix whose rules exclude this whole device is no mistake here, so it keeps a cell.
        include=(*suite.include, Axes(runtime=("no runtime",))),
    )
    preparer = session.preparer
    kinds = {preparer.runtime(base).build.runtime, preparer.converter_build(base).runtime}
    narrowed = {"devices": [base.device], "models": [model]}
    for cell in cells_of(
        widened, Path("suite"), session.catalog, session.devices, **narrowed, seed=base.seed
    ):
        if cell.build == base.build:
            cell = cell.but(locations=cell.locations | base.locations)
            if preparer.converter_build(cell).runtime in kinds:
                yield cell


def _runtimes(suite: MatrixSuite) -> set[str]:
    return {*(suite.matrix.runtime or ["intree"]), *(it for x in suite.include for it in x.runtime)}


def _variant(entry: Shipped) -> str:
    chosen = entry.model_dump(mode="json", exclude={"name", "gates"}, exclude_defaults=True)
    return ", ".join(f"{key} {value}" for key, value in chosen.items())
