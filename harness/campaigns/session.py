"""One run, from its settings to its record. Every campaign runs its cases through here."""

import secrets
import shlex
import socket
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.analysis.diagnosis.rulebook import own_rules
from harness.config.catalog import load_catalog
from harness.core.case import Case
from harness.core.device import Device
from harness.core.files import typed_path
from harness.core.record import Details, Record
from harness.core.result import Result
from harness.core.run import Invocation, Run
from harness.core.scrubbing import restored
from harness.core.secrets import redact, register
from harness.scheduler.cancel import CancelledError, signals_set
from harness.scheduler.fleet.reach import reachable
from harness.scheduler.leases.lease import Priority, Requester
from harness.scheduler.leases.presence import Presence, present
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.runs import resumption
from harness.scheduler.runs.recorder import Recorder
from harness.scheduler.runs.salvage import salvage
from harness.scheduler.scheduler import Scheduler
from harness.scheduler.watcher import Watcher
from harness.store.folders import RunFolder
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
    """What a campaign has: a catalog to make cases from, and their results for the asking."""

    def __init__(
        self, kind: str, settings: Settings, suite: str | None, joining: Run | None = None
    ) -> None:
        """`joining` is a run that another process has begun."""
        self.catalog = load_catalog(settings.catalog)
        own_rules()  # a mistake in the user's rules is better met now than at the first failure
        devices = reachable(settings.devices)
        exports = (it for model in self.catalog.models.values() for it in model.exports.values())
        for env in (*(it.env for it in exports), *(it.env for it in devices.values())):
            register(env)
        self.store = Store()
        salvage(self.store)
        if settings.resume:
            stopped = resumption.unfinished(self.store, settings.resume, kind)
            self._recorder = Recorder(stopped.run, self.store, stopped.results)
        else:
            run = joining or _new_run(kind, settings, suite)
            self._recorder = Recorder(run, self.store, joined=bool(joining))
        self._earlier = {each.case.id: each for each in self._recorder.results}
        self._watcher = settings.watcher
        usual = Priority.LOW if kind == "matrix" else Priority.NORMAL
        self.requester = Requester(run=self.run.id, priority=settings.priority or usual)
        self.cancel = threading.Event()
        self.preparer = Preparer(self.catalog.builds, self.cancel)
        self.scheduler = Scheduler(devices, self.preparer, self.requester, self.cancel)

    @property
    def run(self) -> Run:
        return self._recorder.run

    @property
    def devices(self) -> Mapping[str, Device]:
        return self.scheduler.devices

    def select(self, wanted: Sequence[str]) -> list[str]:
        """The names for some `--device` flags."""
        return self.scheduler.select(wanted)

    def describe(self, **fields: object) -> None:
        """Set more of the run's fields, before its first case."""
        self._recorder.run = self.run.but(**fields)

    def plan(self, cases: Sequence[Case]) -> None:
        """Say that these are all of the run's cases. A resumed run must have the same."""
        self._recorder.note_inputs(resumption.suite_of(cases))

    def begin(self) -> None:
        """Record the run now, and not only at its first case."""
        self._recorder.begin()

    def execute(
        self, cases: Sequence[Case], *, budget: float | None = None, pooled: bool = False
    ) -> list[Result]:
        """Run the cases. A mistake in any of them is a `UsageError` before the first one runs."""
        teams = self.scheduler.teams(cases)
        done = [self._earlier_result(case, teams[case.device]) for case in cases]
        self._recorder.take_folder(cases)
        cases = self._checked(cases)
        with suppress(CancelledError):
            self._recorder.note_inputs(resumption.inputs_of(cases, self.preparer))
        self._recorder.begin()
        rest = [case for case, result in zip(cases, done, strict=True) if result is None]
        recorder = self._recorder
        results = self.scheduler.run(
            rest, recorder.folder, self._watcher, recorder.add, budget=budget, pooled=pooled
        )
        recorder.results += results
        fresh = iter(results)
        return [result or next(fresh) for result in done]

    def probe(self, cases: Sequence[Case]) -> list[Result]:
        """Run cases that only steer a search, as in shrinking. They leave no result and no log."""
        cases = self._checked(cases)
        with TemporaryDirectory(prefix="harness-") as scratch:
            return self.scheduler.run(
                cases, RunFolder(Path(scratch), ""), Watcher(), lambda _: None
            )

    def keep(self, files: Mapping[str, bytes]) -> None:
        """Put files of the campaign's own into the run's folder."""
        self._recorder.begin()
        self._recorder.folder.write(files)

    def finish(self, *conclusions: str, details: Details | None = None) -> Record:
        """End the run, store its record and write its report."""
        said = [redact(each) for each in conclusions]
        return self._recorder.finish(details, said, interrupted=self.cancel.is_set())

    def close(self) -> None:
        self.scheduler.close()
        self._recorder.close()

    def _earlier_result(self, case: Case, team: Sequence[str]) -> Result | None:
        """What the case came to before the run stopped, on its device or on one that stood in."""
        ids = (case.but(device=device).id for device in team if self._earlier)
        return next((self._earlier[each] for each in ids if each in self._earlier), None)

    def _checked(self, cases: Sequence[Case]) -> list[Case]:
        """Fit to run, even if they come from a record."""
        self.scheduler.teams(cases)
        cases = [restored(case, self.catalog.models) for case in cases]
        with suppress(CancelledError):
            for case in cases:
                self.preparer.check(case)
        return cases


def _new_run(kind: str, settings: Settings, suite: str | None) -> Run:
    started = datetime.now(UTC)
    name = f"{started:%Y%m%d-%H%M%S}-{kind}-{secrets.token_hex(2)}"
    return Run(
        id=name,
        kind=kind,
        suite=suite,
        command=shlex.join(["harness", *map(redact, sys.argv[1:])]),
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


@contextmanager
def open_session(kind: str, settings: Settings, *, suite: str | None = None) -> Iterator[Session]:
    """Inside the block, Ctrl-C, SIGTERM and `harness cancel` have `execute` return early."""
    with closing(Session(kind, settings, suite)) as session:
        presence = Presence(**dict(session.requester), command=session.run.command)
        with signals_set(session.cancel), present(presence, session.cancel):
            yield session
