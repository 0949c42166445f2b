"""One run, from its settings to its record. Every campaign runs its cases through here."""

import errno
import secrets
import shlex
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from harness.analysis.diagnosis.rulebook import own_rules
from harness.config.catalog import load_catalog
from harness.core.case import Case
from harness.core.errors import UsageError
from harness.core.files import replace_file, typed_path
from harness.core.record import Details, Record
from harness.core.result import Result
from harness.core.run import Invocation, Run
from harness.report.files import PAGE, SUMMARY, report_files
from harness.scheduler.cancel import CancelledError, signals_set
from harness.scheduler.fleet.reach import reachable
from harness.scheduler.leases.lease import Priority, Requester
from harness.scheduler.leases.presence import Presence, present
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.runs import resumption
from harness.scheduler.runs.retention import prune_now_and_then
from harness.scheduler.scheduler import Scheduler
from harness.scheduler.watcher import Watcher
from harness.store.results import Store


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every command that runs cases takes."""

    devices: Path | None = None
    catalog: Path | None = None
    out: Path | None = None
    seed: int = 0
    priority: Priority | None = None  # None: low for a matrix, so that people need not wait for it
    resume: str | None = None
    watcher: Watcher = field(default_factory=Watcher)


class Session:
    def __init__(self, kind: str, settings: Settings, suite: str | None) -> None:
        self.devices = reachable(settings.devices)
        self.catalog = load_catalog(settings.catalog)
        own_rules()  # a mistake in the user's rules is better met now than at the first failure
        self.store = Store()
        self.cancel = threading.Event()
        self.preparer = Preparer(self.catalog.builds, self.cancel)
        started = datetime.now(UTC)
        name = f"{started:%Y%m%d-%H%M%S}-{kind}-{secrets.token_hex(2)}"
        self.run = Run(
            id=name,
            kind=kind,
            suite=suite,
            command=shlex.join(["harness", *sys.argv[1:]]),
            invocation=Invocation(
                devices=settings.devices and str(settings.devices),
                catalog=settings.catalog and str(settings.catalog),
            ),
            seed=settings.seed,
            folder=typed_path(settings.out or Path("reports", name)).absolute(),
            host=socket.gethostname(),
            harness_version=version("harness"),
            started=started,
        )
        self._earlier: dict[str, Result] = {}
        self._resumed = bool(settings.resume)
        if settings.resume:
            record = resumption.unfinished(self.store, settings.resume, kind)
            self.run, self._earlier = record.run, {each.case.id: each for each in record.results}
        self._watcher = settings.watcher
        self._priority = settings.priority or (
            Priority.LOW if kind == "matrix" else Priority.NORMAL
        )
        self.scheduler = Scheduler(self.devices, self.preparer, self.requester, self.cancel)
        self._results = list(self._earlier.values())
        self._begun = False

    @property
    def requester(self) -> Requester:
        return Requester(run=self.run.id, priority=self._priority)

    def select(self, wanted: Sequence[str]) -> list[str]:
        """The names for some `--device` flags."""
        return self.scheduler.select(wanted)

    def execute(
        self, cases: Sequence[Case], *, budget: float | None = None, pooled: bool = False
    ) -> list[Result]:
        """Run the cases. A mistake in any of them is a `UsageError` before the first one runs."""
        self._check(cases)
        teams = self.scheduler.teams(cases)
        done = [
            resumption.earlier_result(case, teams[case.device], self._earlier, self.preparer)
            for case in cases
        ]
        self._save()

        def keep(result: Result) -> None:
            self.store.add(self.run.id, result)

        rest = [case for case, result in zip(cases, done, strict=True) if result is None]
        results = self.scheduler.run(
            rest, self.run.folder, self._watcher, keep, budget=budget, pooled=pooled
        )
        self._results += results
        fresh = iter(results)
        return [result or next(fresh) for result in done]

    def probe(self, cases: Sequence[Case]) -> list[Result]:
        """Run cases that only steer a search, as in shrinking. They leave no result and no log."""
        self._check(cases)
        with TemporaryDirectory(prefix="harness-") as scratch:
            return self.scheduler.run(cases, Path(scratch), Watcher(), lambda _: None)

    def finish(self, *conclusions: str, details: Details | None = None) -> Record:
        """Ends the run, stores its record and writes its report."""
        self._save()
        record = Record(run=self.run, results=tuple(self._results))
        record = record.finished(details, conclusions, interrupted=self.cancel.is_set())
        self.run = record.run
        self.store.finish(record)
        for name, content in report_files(record).items():
            replace_file(self.run.folder / name, content)
        return record

    def close(self) -> None:
        self.scheduler.close()

    def _check(self, cases: Sequence[Case]) -> None:
        self.scheduler.teams(cases)
        with suppress(CancelledError):
            for case in cases:
                self.preparer.check(case)

    def _save(self) -> None:
        try:
            self.run.folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.run.folder).close()
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            raise UsageError(
                f"cannot write in the run's folder {self.run.folder}: {error.strerror}. "
                "Choose another with --out."
            ) from None
        if not self._begun:
            self._begun = True
            prune_now_and_then(self.store)
            if self._resumed:
                self.store.reopen(self.run.id)
            else:
                # If this run is killed, an earlier one's pass must not stand in for it.
                for name in (PAGE, SUMMARY, "junit.xml"):
                    (self.run.folder / name).unlink(missing_ok=True)
        self.store.save_run(self.run)


@contextmanager
def open_session(kind: str, settings: Settings, *, suite: str | None = None) -> Iterator[Session]:
    """Inside the block, Ctrl-C, SIGTERM and `harness cancel` have `execute` return early."""
    session = Session(kind, settings, suite)
    try:
        presence = Presence(**dict(session.requester), command=session.run.command)
        with signals_set(session.cancel), present(presence, session.cancel):
            yield session
    finally:
        session.close()
