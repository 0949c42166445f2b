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
from harness.core.device import DeviceFacts
from harness.core.errors import UsageError, unknown_name
from harness.core.files import typed_path
from harness.core.result import Result
from harness.core.run import Record, Run
from harness.devices.connection import Connection
from harness.report.write import withdraw_report
from harness.scheduler import fleet, resumption, selection
from harness.scheduler.cancel import CancelledError, signals_set
from harness.scheduler.case import Context
from harness.scheduler.dispatch import dispatch
from harness.scheduler.lease import Claim, Priority
from harness.scheduler.post import Post
from harness.scheduler.presence import Presence, present
from harness.scheduler.retention import prune_now_and_then
from harness.scheduler.watcher import Watcher
from harness.scheduler.workbench import Workbench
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


class Conductor:
    def __init__(self, kind: str, settings: Settings, suite: str | None) -> None:
        self.devices = fleet.reachable(settings.devices)
        self.catalog = load_catalog(settings.catalog)
        own_rules()  # a mistake in the user's rules is better met now than at the first failure
        self.store = Store()
        self.cancel = threading.Event()
        self.workbench = Workbench(self.catalog.builds, self.cancel)
        started = datetime.now(UTC)
        name = f"{started:%Y%m%d-%H%M%S}-{kind}-{secrets.token_hex(2)}"
        self.run = Run(
            id=name,
            kind=kind,
            suite=suite,
            command=shlex.join(["harness", *sys.argv[1:]]),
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
        self._stations = fleet.posts(self.devices, self.cancel)
        self._selected = {name: [name] for name in self.devices}
        self._stand_ins: dict[str, list[str]] = {}
        self._results = list(self._earlier.values())
        self._begun = False

    @property
    def claim(self) -> Claim:
        return Claim(run=self.run.id, priority=self._priority)

    def select(self, wanted: Sequence[str]) -> list[str]:
        """The names for some `--device` flags. The other matches of a selector may stand in."""
        for text in wanted:
            if text not in self._selected:
                selector = selection.parse(text, self.devices)
                found = fleet.matching(text, selector, self.devices)
                self._selected[text] = found if selector.every else found[:1]
                if not selector.every:
                    self._stand_ins[found[0]] = found[1:]
        return list(dict.fromkeys(name for text in wanted for name in self._selected[text]))

    def execute(
        self, cases: Sequence[Case], *, budget: float | None = None, pooled: bool = False
    ) -> list[Result]:
        """Run the cases. A mistake in any of them is a `UsageError` before the first one runs."""
        self._check(cases)
        teams = self._teams(cases)
        done = [
            resumption.earlier_result(case, teams[case.device], self._earlier, self.workbench)
            for case in cases
        ]
        self._save()

        def keep(result: Result) -> None:
            self.store.add(self.run.id, result)

        rest = [case for case, result in zip(cases, done, strict=True) if result is None]
        context = Context(self.run.folder, self.workbench, self.cancel, self._watcher, self.claim)
        results = dispatch(rest, teams, context, keep, budget=budget, pooled=pooled)
        self._results += results
        fresh = iter(results)
        return [result or next(fresh) for result in done]

    def probe(self, cases: Sequence[Case]) -> list[Result]:
        """Run cases that only steer a search, as in shrinking. They leave no result and no log."""
        self._check(cases)
        with TemporaryDirectory(prefix="harness-") as scratch:
            context = Context(Path(scratch), self.workbench, self.cancel, Watcher(), self.claim)
            return dispatch(cases, self._teams(cases), context, lambda _: None)

    def facts(self, device: str) -> DeviceFacts:
        return self._station(device).facts(self.claim)

    def connection(self, device: str) -> Connection:
        return self._station(device).connection()

    def finish(self, *conclusions: str) -> Record:
        self.run = self.run.but(
            ended=datetime.now(UTC), interrupted=self.cancel.is_set(), conclusions=conclusions
        )
        self._save()
        return Record(run=self.run, results=tuple(self._results))

    def close(self) -> None:
        for station in self._stations.values():
            station.disconnect()

    def _station(self, device: str) -> Post:
        if device not in self._stations:
            raise unknown_name("device", device, self._stations)
        return self._stations[device]

    def _teams(self, cases: Sequence[Case]) -> dict[str, list[Post]]:
        """Each device with its stand-ins. None is in two teams, or two cases could get one id."""
        teams = {case.device: [self._stations[case.device]] for case in cases}
        taken = set(teams)
        for name, team in teams.items():
            free = [other for other in self._stand_ins.get(name, ()) if other not in taken]
            team += [self._stations[other] for other in free]
            taken.update(free)
        return teams

    def _check(self, cases: Sequence[Case]) -> None:
        for case in cases:
            self._station(case.device)
        with suppress(CancelledError):
            for case in cases:
                self.workbench.check(case)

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
                withdraw_report(self.run.folder)
        self.store.save_run(self.run)


@contextmanager
def conduct(kind: str, settings: Settings, *, suite: str | None = None) -> Iterator[Conductor]:
    """Inside the block, Ctrl-C, SIGTERM and `harness cancel` have `execute` return early."""
    conductor = Conductor(kind, settings, suite)
    try:
        presence = Presence(**dict(conductor.claim), command=conductor.run.command)
        with signals_set(conductor.cancel), present(presence, conductor.cancel):
            yield conductor
    finally:
        conductor.close()
