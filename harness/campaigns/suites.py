"""From a suite's file to its cases. Every campaign that runs a suite expands it here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.campaigns.matrix.cells import cells_of
from harness.campaigns.naming import told_apart
from harness.campaigns.session import Session
from harness.config.matrix import MatrixSuite
from harness.config.paths import name_or_path
from harness.config.reader import read
from harness.config.suites import kind_of, scenario_of
from harness.core.accuracy import ACCURACY
from harness.core.build import USUAL_PLACES, Capability
from harness.core.case import Case
from harness.core.errors import UsageError, unknown_name
from harness.core.scenario import MAX_LANES, Scenario, Suite
from harness.models.datasets import is_labelled


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What a suite is run on. A matrix has axes of its own, which `devices` and `models` narrow."""

    devices: Sequence[str] = ()
    models: Sequence[str] = ()
    runtimes: Sequence[str] = ()  # join a matrix's own
    # A suite of scenarios is run on each of `targets`: cases, in any scenario.
    targets: Sequence[Case] = ()
    scenarios: Sequence[str] = ()  # none: all of them
    duration: float | None = None  # in place of the suite's
    override_durations: bool = False  # and of the scenarios' own
    lanes: int | None = None


def read_suite(path: Path) -> Suite | MatrixSuite:
    return read(path, MatrixSuite) if kind_of(path) == "matrix" else read(path, Suite)


def expand(session: Session, path: Path, suite: Suite | MatrixSuite, scope: Scope) -> list[Case]:
    """The cases of the `suite` that was read from `path`."""
    if isinstance(suite, MatrixSuite):
        cases = cells_of(
            suite,
            path,
            session.catalog,
            session.devices,
            devices=scope.devices,
            models=scope.models,
            runtimes=scope.runtimes,
            seed=session.run.seed,
        )
        # Shapes and caches are there to be loaded, and change nothing that labels could show.
        plain = [it for it in cases if not (it.shapes or it.cache)]
        cases += _accuracy_cases(plain)
    else:
        cases = _scenarios_on_targets(session, path, suite, scope)
    require_places(session, cases)
    return cases


def require_places(session: Session, cases: Sequence[Case]) -> None:
    """A place that none of the cases' builds declares is a slip, unless many builds have it."""
    if unusual := {case.place for case in cases}.difference(USUAL_PLACES):
        builds = {case.build_spec for case in cases}
        declared = {place for spec in builds for place in session.preparer.adapter(spec).places}
        for place in unusual - declared:
            raise unknown_name("place", place, {*USUAL_PLACES, *declared})


def _scenarios_on_targets(session: Session, path: Path, suite: Suite, scope: Scope) -> list[Case]:
    chosen = _chosen(suite, scope)
    duration = suite.duration if scope.duration is None else scope.duration
    timed = [
        share_out(duration, chosen, session.preparer.runtime(target).build.capabilities)
        for target in scope.targets
    ]
    others = {name: name_or_path(path, name) for each in chosen for name in each.models}
    cases = []
    for scenarios in zip(*timed, strict=True):
        for target, scenario in zip(scope.targets, scenarios, strict=True):
            beside = [session.catalog.model(others[name]) for name in scenario.models]
            named = told_apart(beside, taken=[target.model])
            cases.append(target.but(scenario=scenario, beside=named))
    if not scope.scenarios or _asks_for_accuracy(suite, scope):
        cases += _accuracy_cases(scope.targets)
    if not cases and scope.targets:
        raise UsageError(
            f"{scope.targets[0].model.name} has no labelled samples, so it has no accuracy to "
            "measure. Give it some in the catalog."
        )
    return cases


def _chosen(suite: Suite, scope: Scope) -> list[Scenario]:
    names = dict.fromkeys(scope.scenarios)
    if _asks_for_accuracy(suite, scope):
        del names[ACCURACY.name]
    chosen = [scenario_of(suite, it) for it in names] if scope.scenarios else [*suite.scenarios]
    if scope.lanes is not None:
        if not 1 <= scope.lanes <= MAX_LANES:
            raise UsageError(f"--lanes: {scope.lanes} is not between 1 and {MAX_LANES}.")
        chosen = [scenario.but(lanes=scope.lanes) for scenario in chosen]
    return [scenario.but(duration=0) for scenario in chosen] if scope.override_durations else chosen


def _asks_for_accuracy(suite: Suite, scope: Scope) -> bool:
    return ACCURACY.name in set(scope.scenarios) - {each.name for each in suite.scenarios}


def _accuracy_cases(cases: Iterable[Case]) -> list[Case]:
    labelled = (case for case in cases if is_labelled(case.model))
    return [case.but(scenario=ACCURACY, beside=()) for case in labelled]


def share_out(
    duration: float, scenarios: Sequence[Scenario], capabilities: frozenset[Capability]
) -> list[Scenario]:
    """Share the duration among the scenarios that the build can run and that set none."""
    shares = [each.share * (each.needs <= capabilities and not each.duration) for each in scenarios]
    return [
        each.but(duration=duration * share / sum(shares)) if share else each
        for each, share in zip(scenarios, shares, strict=True)
    ]
