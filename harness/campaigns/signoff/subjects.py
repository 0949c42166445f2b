"""What a policy asks of a build: its subjects, and the cases that each must have run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.campaigns.matrix.cells import expand
from harness.campaigns.session import Session
from harness.campaigns.stress import share_out
from harness.config.matrix import MatrixSuite
from harness.config.policy import Gates, Policy, Shipped
from harness.config.reader import read
from harness.config.suites import find, kind_of
from harness.core.case import Case
from harness.core.errors import unknown_name
from harness.core.scenario import ONCE, Scenario, Suite


@dataclass(frozen=True)
class Subject:
    """One of the policy's models on one of its devices."""

    base: Case  # the model as it ships, in no scenario of note
    variant: str
    gates: Gates
    required: tuple[Case, ...]

    def case(self, scenario: Scenario) -> Case:
        return self.base.but(scenario=scenario)


def subjects(policy: Policy, folder: Path, spec: str, session: Session) -> list[Subject]:
    """Paths in the policy are relative to its `folder`."""
    for device in policy.devices:
        if device not in session.devices:
            raise unknown_name("device", device, session.devices)
    suites = [_read_suite(find(_beside(folder, name))) for name in policy.suites]
    catalog, found = session.catalog, []
    for device in dict.fromkeys(policy.devices):
        for entry in policy.models:
            model = _beside(folder, entry.name)
            base = Case(
                **entry.model_dump(exclude={"name", "gates"}),
                device=device,
                model=catalog.model(model),
                scenario=ONCE,
                build=spec,
                seed=session.run.seed,
            )
            required: list[Case] = []
            for suite in suites:
                if isinstance(suite, MatrixSuite):
                    required += _cells(suite, base, model, session)
                else:
                    able = session.preparer.adapter(spec).build.capabilities
                    duration = suite.duration if policy.duration is None else policy.duration
                    timed = share_out(duration, suite.scenarios, able)
                    required += [
                        base.but(scenario=each, beside=tuple(map(catalog.model, each.models)))
                        for each in timed
                    ]
            found.append(Subject(base, _variant(entry), policy.gates_of(entry), tuple(required)))
    return found


def _beside(folder: Path, name: str) -> str:
    is_path = "/" in name or "." in name
    return str(folder / name) if is_path and (folder / name).exists() else name


def _read_suite(path: Path) -> Suite | MatrixSuite:
    return read(path, MatrixSuite) if kind_of(path) == "matrix" else read(path, Suite)


def _cells(suite: MatrixSuite, base: Case, model: str, session: Session) -> Iterator[Case]:
    """The build's column of a matrix: files from each converter of its own kind, loaded by it."""
    runtimes = tuple(dict.fromkeys((*suite.matrix.runtime, base.build)))
    widened = suite.but(matrix=suite.matrix.but(runtime=runtimes))
    kind = session.preparer.adapter(base.build).build.runtime
    for cell in expand(
        widened,
        session.catalog,
        session.devices,
        devices=[base.device],
        models=[model],
        seed=base.seed,
    ):
        if cell.build == base.build and session.preparer.converter(cell).build.runtime == kind:
            yield cell


def _variant(entry: Shipped) -> str:
    chosen = entry.model_dump(mode="json", exclude={"name", "gates"}, exclude_defaults=True)
    return ", ".join(f"{key} {value}" for key, value in chosen.items())
