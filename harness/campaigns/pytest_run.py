"""A run whose cases a test runner asks for one at a time, perhaps from several processes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.campaigns.caches import execute_with_caches
from harness.campaigns.matrix.cells import expand
from harness.campaigns.session import Session, Settings
from harness.campaigns.stress import DEFAULT_SUITE, share_out
from harness.campaigns.target import Target
from harness.config.matrix import MatrixSuite
from harness.config.reader import explain, read
from harness.config.suites import find, kind_of, scenario_of
from harness.core.case import Case
from harness.core.digest import digest_of
from harness.core.errors import UsageError, unknown_name
from harness.core.files import replace_file
from harness.core.result import Result
from harness.core.run import Run
from harness.core.scenario import CACHED, Scenario, Suite
from harness.report.files import PAGE, report_files
from harness.scheduler.cancel import signals_set

DEFAULT_MODEL = "ocr_rec"
DEFAULT_BUILD = "intree"
DEFAULT_SECONDS = 1


class PytestRun:
    def __init__(self, settings: Settings, *, devices: Sequence[str], joining: Run | None) -> None:
        """`devices` are names, which may hold `*`. `joining` is another process's run."""
        if joining:
            settings = replace(settings, out=joining.folder)
        self.session = Session("pytest", settings, None)
        self.session.run = joining or self.session.run
        lab = self.session.devices
        for pattern in devices:
            if not any(fnmatchcase(name, pattern) for name in lab):
                raise unknown_name("device", pattern, lab)
        self.devices = [lab[name] for name in lab if any(fnmatchcase(name, p) for p in devices)]
        self._seen: Counter[str] = Counter()

    def cases_of(
        self, path: Path, *, models: Sequence[str], builds: Sequence[str], duration: float | None
    ) -> list[Case]:
        """The cases of a matrix or a stress suite, on the chosen devices. Other YAML has none."""
        session, kind = self.session, kind_of(path)
        devices = tuple(device.name for device in self.devices)
        if kind == "matrix":
            matrix, seed = read(path, MatrixSuite), session.run.seed
            cells = expand(matrix, session.catalog, session.devices, models=models, seed=seed)
            return [cell for cell in cells if cell.device in devices]
        if kind != "stress":
            return []
        suite, cases = read(path, Suite), []
        seconds = suite.duration if duration is None else duration
        for model, build in product(models or [DEFAULT_MODEL], builds):
            capabilities = session.preparer.adapter(build).build.capabilities
            target = Target(device=devices, model=model, build=build)
            cases += target.cases(session, share_out(seconds, suite.scenarios, capabilities))
        return cases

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
        (case,) = target.cases(self.session, [changed])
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
        store, run = self.session.store, self.session.run
        if not store.briefs(run.id):
            return None
        record = store.record(run).finished(interrupted=interrupted)
        store.finish(record)
        for name, content in report_files(record).items():
            replace_file(run.folder / name, content)
        return run.folder / PAGE

    def close(self) -> None:
        self.session.close()
