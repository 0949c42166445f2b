"""The scheduler as a campaign sees it: devices by name, and cases in for results out."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from harness.core.case import Case
from harness.core.device import Device, DeviceFacts
from harness.core.errors import unknown_name
from harness.core.fingerprint import DeviceState
from harness.core.result import Result
from harness.devices.connection import Connection
from harness.scheduler.case import Context
from harness.scheduler.dispatch import dispatch
from harness.scheduler.fleet import reach, selection
from harness.scheduler.fleet.runner import Runner
from harness.scheduler.leases.lease import Requester
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.watcher import Watcher
from harness.store.folders import RunFolder

T = TypeVar("T")


class Scheduler:
    """Holds one run's devices, with their connections and leases."""

    def __init__(
        self,
        devices: dict[str, Device],
        preparer: Preparer,
        requester: Requester,
        cancel: threading.Event,
    ) -> None:
        self.devices = devices
        self._preparer, self._requester, self._cancel = preparer, requester, cancel
        self._runners = reach.runners(devices, cancel)
        self._selected = {name: [name] for name in devices}
        self._stand_ins: dict[str, list[str]] = {}

    def select(self, wanted: Sequence[str]) -> list[str]:
        """The names for some `--device` flags. The other matches of a selector may stand in."""
        for text in wanted:
            if text not in self._selected:
                selector = selection.parse(text, self.devices)
                found = reach.matching(text, selector, self.devices)
                self._selected[text] = found if selector.every else found[:1]
                if not selector.every:
                    self._stand_ins[found[0]] = found[1:]
        return list(dict.fromkeys(name for text in wanted for name in self._selected[text]))

    def teams(self, cases: Sequence[Case]) -> dict[str, list[str]]:
        """Each device with its stand-ins. None is in two teams, or two cases could get one id."""
        teams = {case.device: [self._runner(case.device).device.name] for case in cases}
        taken = set(teams)
        for name, team in teams.items():
            team += [other for other in self._stand_ins.get(name, ()) if other not in taken]
            taken.update(team)
        return teams

    def run(
        self,
        cases: Sequence[Case],
        folder: RunFolder,
        watcher: Watcher,
        keep: Callable[[Result], None],
        *,
        budget: float | None = None,
        pooled: bool = False,
    ) -> list[Result]:
        """The cases' results, in their order. `dispatch` explains the rest."""
        teams = {name: [*map(self._runner, team)] for name, team in self.teams(cases).items()}
        context = Context(folder, self._preparer, self._cancel, watcher, self._requester)
        return dispatch(cases, teams, context, keep, budget=budget, pooled=pooled)

    def facts(self, device: str) -> DeviceFacts:
        return self._runner(device).facts(self._requester)

    def ask(self, device: str, question: Callable[[Connection], T]) -> T:
        """The answer to a question that is put to the device under its lease."""
        return self._runner(device).ask(question, self._requester)

    def state(self, device: str, paths: Collection[str] = ()) -> DeviceState:
        """What the device and these of its files are now. It waits for no lease."""
        return self._runner(device).state(paths, self._requester)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.disconnect()

    def _runner(self, device: str) -> Runner:
        if device not in self._runners:
            raise unknown_name("device", device, self._runners)
        return self._runners[device]
