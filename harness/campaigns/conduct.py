"""One run, from its settings to its record. Every campaign runs its cases through here."""

import secrets
import shlex
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.analysis.diagnosis.rulebook import own_rules
from harness.config.catalog import load_catalog
from harness.config.devices import load_devices
from harness.core.case import Case
from harness.core.errors import UsageError, unknown_name
from harness.core.result import Result
from harness.core.run import Record, Run
from harness.devices.connection import Connection
from harness.scheduler.cancel import CancelledError, signals_set
from harness.scheduler.case import Context
from harness.scheduler.dispatch import dispatch
from harness.scheduler.station import Station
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
    watcher: Watcher = field(default_factory=Watcher)


class Conductor:
    def __init__(self, kind: str, settings: Settings, suite: str | None) -> None:
        self.devices = load_devices(settings.devices)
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
            folder=(settings.out or Path("reports", name)).expanduser().absolute(),
            host=socket.gethostname(),
            harness_version=version("harness"),
            started=started,
        )
        self._context = Context(self.run.folder, self.workbench, self.cancel, settings.watcher)
        self._stations = {name: Station(each, self.cancel) for name, each in self.devices.items()}
        self._results: list[Result] = []

    def execute(
        self, cases: Sequence[Case], *, budget: float | None = None, pooled: bool = False
    ) -> list[Result]:
        """Run the cases. A mistake in any of them is a `UsageError` before the first one runs."""
        self._check(cases)
        self._save()

        def keep(result: Result) -> None:
            self.store.add(self.run.id, result)

        results = dispatch(cases, self._stations, self._context, keep, budget=budget, pooled=pooled)
        self._results += results
        return results

    def probe(self, cases: Sequence[Case]) -> list[Result]:
        """Run cases that only steer a search, as in shrinking. They leave no result and no log."""
        self._check(cases)
        with TemporaryDirectory(prefix="harness-") as scratch:
            context = replace(self._context, folder=Path(scratch), watcher=Watcher())
            return dispatch(cases, self._stations, context, lambda _: None)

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

    def _station(self, device: str) -> Station:
        if device not in self._stations:
            raise unknown_name("device", device, self._stations)
        return self._stations[device]

    def _check(self, cases: Sequence[Case]) -> None:
        for case in cases:
            self._station(case.device)
        with suppress(CancelledError):
            for case in cases:
                self.workbench.check(case)

    def _save(self) -> None:
        try:
            self.run.folder.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise UsageError(
                f"cannot make the run's folder {self.run.folder}: {error.strerror}. "
                "Choose another with --out."
            ) from None
        self.store.save_run(self.run)


@contextmanager
def conduct(kind: str, settings: Settings, *, suite: str | None = None) -> Iterator[Conductor]:
    """Inside the block, Ctrl-C and SIGTERM set `conductor.cancel`, and `execute` returns early."""
    conductor = Conductor(kind, settings, suite)
    try:
        with signals_set(conductor.cancel):
            yield conductor
    finally:
        conductor.close()
