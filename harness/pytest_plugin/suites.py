"""YAML suites as tests, one a case."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.core.case import Case
from harness.core.data import parse_seconds
from harness.core.errors import HarnessError
from harness.pytest_plugin.session import RUN, conclude


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # A project has much YAML that is none of ours, and some of that is not even well-formed.
    ours = "suites" in file_path.parent.parts[-2:] or parent.session.isinitpath(file_path)
    if file_path.suffix in (".yaml", ".yml") and ours:
        return SuiteFile.from_parent(parent, path=file_path)
    return None


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        option, run = self.config.option, self.config.stash[RUN]
        try:
            duration = option.harness_duration and parse_seconds(option.harness_duration)
            cases = run.cases_of(
                self.path,
                models=option.harness_model or (),
                builds=option.harness_build or (),
                duration=duration,
            )
        except (HarnessError, ValueError) as error:
            raise self.CollectError(str(error)) from None
        for case in cases:
            yield CaseItem.from_parent(self, name=case.id, case=run.distinct(case))


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self.add_marker("harness")

    def runtest(self) -> None:
        run = self.config.stash[RUN]
        conclude(run.execute(self.case), run.session.run)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if excinfo.errisinstance((AssertionError, HarnessError)):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
