"""Stress: a suite's scenarios on one target, sharing one duration."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.blame import blame, control
from harness.campaigns.session import Settings, open_session
from harness.campaigns.target import Target
from harness.config.reader import read
from harness.config.suites import find, kind_of, scenario_of
from harness.core.build import Capability, Place
from harness.core.errors import UsageError
from harness.core.record import Record
from harness.core.scenario import MAX_LANES, Scenario, Suite

DEFAULT_SUITE = "stress"


def stress(
    target: Target,
    settings: Settings,
    *,
    suite: str | Path = DEFAULT_SUITE,
    scenarios: Sequence[str] = (),
    duration: float | None = None,
    lanes: int | None = None,
) -> Record:
    path = find(suite)
    if kind_of(path) == "generated":
        from harness.campaigns.generated import generated  # hypothesis is slow to import

        if scenarios or lanes:
            raise UsageError(f"the suite {path.stem} takes no --scenario or --lanes.")
        return generated(target, settings, path, duration=duration)
    plan = read(path, Suite)
    chosen = [scenario_of(plan, name) for name in dict.fromkeys(scenarios)] or list(plan.scenarios)
    if lanes is not None:
        if not 1 <= lanes <= MAX_LANES:
            raise UsageError(f"--lanes: {lanes} is not between 1 and {MAX_LANES}.")
        chosen = [scenario.but(lanes=lanes) for scenario in chosen]
    if duration is not None:
        chosen = [scenario.but(duration=0) for scenario in chosen]
    with open_session("stress", settings, suite=path.stem) as session:
        capabilities = session.preparer.adapter(target.build).build.capabilities
        timed = share_out(plan.duration if duration is None else duration, chosen, capabilities)
        cases = target.cases(session, timed)
        # The CPU goes first, since a bad driver may take the device down with it.
        controls = {control(case).id: control(case) for case in cases if case.place != Place.CPU}
        on_cpu = session.probe(list(controls.values())) if controls else []
        results = session.execute(cases, pooled=True)
        return session.finish(*blame([*on_cpu, *results]))


def share_out(
    duration: float, scenarios: Sequence[Scenario], capabilities: frozenset[Capability]
) -> list[Scenario]:
    """Share the duration among the scenarios that the build can run and that set none."""
    shares = [each.share * (each.needs <= capabilities and not each.duration) for each in scenarios]
    return [
        each.but(duration=duration * share / sum(shares)) if share else each
        for each, share in zip(scenarios, shares, strict=True)
    ]
