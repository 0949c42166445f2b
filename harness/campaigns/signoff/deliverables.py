"""What a policy asks of a build: each model on each device, and the cases that it must pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from harness.campaigns.matrix.cells import EmptyMatrixError
from harness.campaigns.naming import told_apart
from harness.campaigns.session import Session
from harness.campaigns.signoff.rule import places_of
from harness.campaigns.suites import Scope, expand, read_suite, require_places
from harness.config.matrix import MatrixSuite
from harness.config.paths import name_or_path
from harness.config.policy import Gates, Policy, Shipped
from harness.config.suites import find
from harness.core.accuracy import ACCURACY
from harness.core.case import Case
from harness.core.errors import unknown_name
from harness.core.scenario import ONCE, Scenario, Suite
from harness.models.datasets import is_labelled

_OWN_CELL = "so the build's own cell stands in"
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
    paths = [find(_beside(file, name)) for name in policy.suites]
    suites = {path: read_suite(path) for path in paths}
    catalog = session.catalog
    names = [
        it.name if it.name in catalog.models else _beside(file, it.name) for it in policy.models
    ]
    models = zip(policy.models, names, told_apart([*map(catalog.model, names)]), strict=True)
    found = []
    for device, (entry, name, model) in product(dict.fromkeys(policy.devices), models):
        base = Case(
            **entry.model_dump(exclude={"name", "gates"}),
            device=device,
            model=model,
            scenario=ONCE,
            build=spec,
            locations=locations,
            seed=session.run.seed,
        )
        require_places(session, [base])
        places = places_of(base.place, session.preparer.runtime(base).places)
        required, notes = [], []
        for path, suite in suites.items():
            if isinstance(suite, Suite):
                scope = Scope(targets=[base], duration=policy.duration)
                required += expand(session, path, suite, scope)
                continue
            cells = [it for it in _column(path, suite, base, name, session) if it.place in places]
            required += cells or [base.but(scenario=suite.stress or ONCE)]
            if not cells or spec not in _runtimes(suite):
                notes.append(f"{path.stem} has no cell for this runtime, {_OWN_CELL}")
        required += _lacking(required, base)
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


def _column(
    path: Path, suite: MatrixSuite, base: Case, model: str, session: Session
) -> Iterator[Case]:
    """The build's cells: files from each converter of its own kind."""
    scope = Scope(devices=[base.device], models=[model], runtimes=[base.build])
    preparer = session.preparer
    build = preparer.runtime(base).build
    kinds = {build.runtime, preparer.converter_build(base).runtime}
    try:
        cells = expand(session, path, suite, scope)
    except EmptyMatrixError:  # its rules exclude this model or this device
        return
    for cell in cells:
        if cell.build == base.build:
            # The suite may spell another file as the command line spells this build.
            others = {spec: at for spec, at in cell.locations.items() if spec != base.build}
            ours = cell.but(model=base.model, locations=base.locations | others)
            maker = preparer.converter_build(ours)  # the build itself, for a converted model
            if not ours.converter or (maker != build and maker.runtime in kinds):
                yield ours


def _lacking(required: Sequence[Case], base: Case) -> list[Case]:
    """What a matrix need not have: the very form that ships, and its accuracy."""
    scenarios = [case.scenario for case in required if _same_form(case, base)]
    unmeasured = is_labelled(base.model) and ACCURACY not in scenarios
    return [base] * (not scenarios) + [base.but(scenario=ACCURACY)] * unmeasured


def _runtimes(suite: MatrixSuite) -> set[str]:
    return {*(suite.matrix.runtime or ["intree"]), *(it for x in suite.include for it in x.runtime)}


def _variant(entry: Shipped) -> str:
    chosen = entry.model_dump(mode="json", exclude={"name", "gates"}, exclude_defaults=True)
    return ", ".join(f"{key} {value}" for key, value in chosen.items())
