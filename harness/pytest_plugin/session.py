"""One pytest session is one run, however many xdist workers share it."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from harness.campaigns.pytest_run import PytestRun
from harness.campaigns.session import Settings
from harness.core.errors import ExitCode, LabError, UsageError
from harness.core.result import Result, Status
from harness.core.run import Run

RUN = pytest.StashKey[PytestRun]()

_SHARED = "harness_run"
_LAB_FAULT = ("harness", "lab fault")


@contextmanager
def as_usage() -> Iterator[None]:
    """Have pytest report a user's mistake in words, and stop."""
    try:
        yield
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None


def conclude(result: Result, run: Run) -> None:
    """End the current test as its case ended. An expected failure that passes is a pass."""
    __tracebackhide__ = True
    if result.status == Status.SKIP:
        pytest.skip(result.reason)
    if result.status == Status.XFAIL:
        pytest.xfail(result.reason)
    if result.status == Status.ERROR:
        raise LabError(result.reason)
    if result.status == Status.FAIL:
        lines = [
            line
            for each in result.findings
            for line in (f"{each.kind}: {each.message}", *each.evidence, each.advice)
            if line
        ]
        raise AssertionError("\n".join([*lines, f"Logs: {run.folder / result.case.folder}"]))


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if option.harness_seed < 0:
        raise pytest.UsageError("--harness-seed must not be negative.")
    settings = Settings(
        devices=option.harness_devices,
        catalog=option.harness_catalog,
        out=option.harness_out,
        seed=option.harness_seed,
    )
    shared = getattr(config, "workerinput", {}).get(_SHARED)
    with as_usage():
        run = config.stash[RUN] = PytestRun(
            settings,
            devices=option.harness_device,
            joining=Run.model_validate_json(shared) if shared else None,
        )
    config.add_cleanup(run.close)
    if not shared:
        config.pluginmanager.register(_Reporter(run))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None],
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.excinfo and call.excinfo.errisinstance(LabError):
        report.user_properties.append(_LAB_FAULT)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    return ("error", "E", "LAB FAULT") if _is_lab_fault(report) else None


def _is_lab_fault(report: pytest.TestReport) -> bool:
    return report.failed and _LAB_FAULT in getattr(report, "user_properties", ())


class _Reporter:
    """The hooks of the one process that owns the run."""

    def __init__(self, run: PytestRun) -> None:
        self._run = run
        self._lab_faults = 0
        self._line: str | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_SHARED] = self._run.share().model_dump_json()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._lab_faults += _is_lab_fault(report)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if page := self._run.report(interrupted=exitstatus == pytest.ExitCode.INTERRUPTED):
            self._line = f"harness report: {page}"
        if exitstatus == pytest.ExitCode.TESTS_FAILED and session.testsfailed == self._lab_faults:
            session.exitstatus = int(ExitCode.LAB)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._line:
            terminalreporter.write_sep("-", self._line)
