"""A run whose cases a test runner asks for one at a time, perhaps from several processes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.campaigns.caches import execute_with_caches
from harness.campaigns.naming import told_apart
from harness.campaigns.session import Session, Settings
from harness.campaigns.stress import DEFAULT_SUITE
from harness.campaigns.suites import Scope, expand, read_suite
from harness.campaigns.target import Target
from harness.config.reader import explain, read
from harness.config.suites import find, kind_of, scenario_of
from harness.core.case import Case
from harness.core.digest import digest_of
from harness.core.errors import UsageError, unknown_name
from harness.core.result import Result
from harness.core.run import Run
from harness.core.scenario import CACHED, Scenario, Suite
from harness.report.files import PAGE
from harness.scheduler.cancel import signals_set
from harness.scheduler.leases.presence import Presence, present

DEFAULT_MODEL = "ocr_rec"
DEFAULT_BUILD = "intree"
DEFAULT_SECONDS = 1


class PytestRun:
    def __init__(self, settings: Settings, *, devices: Sequence[str], joining: Run | None) -> None:
        """`devices` are names, which may hold `*`. `joining` is another process's run."""
        self.session = Session("pytest", settings, None, joining)
        self._held = ExitStack()
        self._held.callback(self.session.close)
        if not joining:
            presence = Presence(**dict(self.session.requester), command=self.session.run.command)
            self._held.enter_context(present(presence, self.session.cancel))
        lab = self.session.devices
        for pattern in devices:
            if not any(fnmatchcase(name, pattern) for name in lab):
                raise unknown_name("device", pattern, lab)
        self.devices = [lab[name] for name in lab if any(fnmatchcase(name, p) for p in devices)]
        self._seen: Counter[str] = Counter()
        self._shared = False

    def cases_of(
        self,
        path: Path,
        *,
        models: Sequence[str],
        builds: Sequence[str | None],
        duration: float | None,
    ) -> list[Case]:
        """The cases of a matrix or a stress suite, on the chosen devices. Other YAML has none."""
        if kind_of(path) not in ("matrix", "stress"):
            return []
        suite, devices = read_suite(path), tuple(device.name for device in self.devices)
        scope = Scope(models=models)
        if isinstance(suite, Suite):
            named = told_apart([*map(self.session.catalog.model, models or [DEFAULT_MODEL])])
            targets = [
                case
                for model, build in product(named, [*builds] or [None])
                for case in Target(device=devices, build=build).cases(self.session, model=model)
            ]
            scope = Scope(targets=targets, duration=duration)
        return [it for it in expand(self.session, path, suite, scope) if it.device in devices]

    def case_for(self, test: str, scenario: str, keys: Mapping[str, Any]) -> Case:
        """A scenario of the default suite, with a target's keys and changes to its own."""
        usual = scenario_of(read(find(DEFAULT_SUITE), Suite), scenario)
        valid = {*Target.model_fields, *Scenario.model_fields}
        for key in keys.keys() - valid:
            raise unknown_name("key of a target or a scenario", key, valid)
        of_target = {key: value for key, value in keys.items() if key in Target.model_fields}
        # Tests in other processes run the same scenario, so its name says whose this one is.
        name = f"{test.partition('[')[0].rpartition('::')[2]}-{digest_of(test)[:6]}.{scenario}"
        changes = {key: value for key, value in keys.items() if key not in of_target}
        try:
            changed = usual.but(**{"name": name, "duration": DEFAULT_SECONDS, **changes})
            target = Target.model_validate(of_target)
        except ValidationError as failure:
            error = failure.errors()[0]
            raise UsageError(f"{'.'.join(map(str, error['loc']))}: {explain(error)}") from None
        (case,) = target.cases(self.session, changed)
        return case

    def distinct(self, case: Case) -> Case:
        """The case, as a repeat if this process has had one with its id. A run keeps one an id."""
        repeat = self._seen[case.id]
        self._seen[case.id] += 1
        return case.but(repeat=repeat)

    def execute(self, case: Case) -> Result:
        """Run one case. Ctrl-C first cleans the device, and is then raised as usual."""
        with signals_set(self.session.cancel):
            # Other tests need the same cache made, and a run keeps one case an id.
            making = CACHED.but(name=f"cached-for-{case.device}")
            *_, result = execute_with_caches(self.session, [case], making=making)
        if self.session.cancel.is_set():
            raise KeyboardInterrupt
        return result

    def report(self, *, interrupted: bool) -> Path | None:
        """End the run, with every process's results. None if no case was run."""
        if not self.session.store.briefs(self.session.run.id) and not self._shared:
            return None
        if interrupted:
            self.session.cancel.set()
        return self.session.finish().run.folder / PAGE

    def share(self) -> Run:
        """The run, begun so that other processes can join it."""
        self.session.begin()
        self._shared = True
        return self.session.run

    def close(self) -> None:
        self._held.close()
