"""Stress: a suite's scenarios on one target, sharing one duration."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.blame import blame, control
from harness.campaigns.session import Settings, open_session
from harness.campaigns.suites import Scope, expand
from harness.campaigns.target import Target
from harness.config.reader import read
from harness.config.suites import find, kind_of
from harness.core.build import Place
from harness.core.errors import UsageError
from harness.core.record import Record
from harness.core.scenario import Suite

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
    written = read(path, Suite)
    with open_session("stress", settings, suite=path.stem) as session:
        scope = Scope(
            targets=target.cases(session),
            scenarios=scenarios,
            duration=duration,
            override_durations=duration is not None,
            lanes=lanes,
        )
        cases = expand(session, path, written, scope)
        session.plan(cases)
        # The CPU goes first, since a bad driver may take the device down with it.
        controls = {control(case).id: control(case) for case in cases if case.place != Place.CPU}
        on_cpu = session.probe(list(controls.values())) if controls else []
        results = session.execute(cases, pooled=True)
        return session.finish(*blame([*on_cpu, *results]))
