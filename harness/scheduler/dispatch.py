"""Many cases on many devices: the devices in parallel, each taking its cases in order.

A case that the lab lost is tried again, on another device if one may stand in. A case that the
runtime failed never is.
"""

import logging
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.analysis.verdict import INTERRUPTED
from harness.core.case import Case
from harness.core.result import Outcome, Result, Status
from harness.devices.health import DISK_FULL
from harness.scheduler.case import Context, not_run, run_case, set_aside
from harness.scheduler.fleet.local import TRANSIENT
from harness.scheduler.fleet.runner import Runner
from harness.scheduler.result import Lost
from harness.scheduler.runs.salvage import settle

log = logging.getLogger(__name__)

ATTEMPTS = 4
_LOOK_SECONDS = 5.0
# Another device may do better.
_OF_ONE_DEVICE = (DISK_FULL, "permission-denied", "program-missing", "missing-module", "low-memory")


def dispatch(
    cases: Sequence[Case],
    runners: Mapping[str, Sequence[Runner]],
    context: Context,
    keep: Callable[[Result], None],
    *,
    budget: float | None = None,
    pooled: bool = False,
) -> list[Result]:
    """Run the cases, hand each result to `keep` as it comes, and give them in the cases' order.

    `runners` has, for each name, the device and then those that may stand in for it. No case
    starts after `budget` seconds. With `pooled`, the time of a case that turns out not to apply
    goes to the device's next one.
    """
    deadline = time.monotonic() + (math.inf if budget is None else budget)
    queues: dict[str, list[int]] = defaultdict(list)
    for index, case in enumerate(cases):
        queues[case.device].append(index)
    results: dict[int, Result] = {}
    working = _Working(len(queues))

    def serve(device: str) -> None:
        team, spare = deque(runners[device]), 0.0
        team[0].revive()
        for index in queues[device]:
            case = cases[index]
            if spare:
                case = case.but(scenario=case.scenario.but(duration=case.scenario.duration + spare))
            if context.cancel.is_set():
                result = not_run(case, runners[device][0], INTERRUPTED)
            elif time.monotonic() >= deadline:
                result = not_run(case, runners[device][0], "the time budget was used up")
            else:
                context.watcher.began(case)
                result = _see_through(case, team, context, working)
            unused = pooled and result.outcome == Outcome.NOT_APPLICABLE
            spare = case.scenario.duration if unused else 0
            keep(result)
            settle(context.folder.run, result.case)
            results[index] = result
            context.watcher.ended(result)

    def serve_or_stop_all(device: str) -> None:
        try:
            serve(device)
        except BaseException:
            context.cancel.set()
            raise
        finally:
            working.leave()

    context.watcher.planned(cases)
    with ThreadPoolExecutor(max_workers=max(1, len(queues))) as pool:
        list(pool.map(serve_or_stop_all, queues))
    return [results[index] for index in range(len(cases))]


class _Working:
    """Counts the devices at work. While there are any, waiting for a lost one costs nothing."""

    def __init__(self, working: int) -> None:
        self._working = working
        self._changed = threading.Condition()
        self._over = False

    def leave(self) -> None:
        with self._changed:
            self._working -= 1
            self._over |= not self._working
            self._changed.notify_all()

    def wait_for(self, is_back: Callable[[], bool]) -> bool:
        """Whether it came back before the others had all finished, or were waiting too."""
        self.leave()
        try:
            while True:
                with self._changed:
                    if self._changed.wait_for(lambda: self._over, _LOOK_SECONDS):
                        return False
                if is_back():
                    return True
        finally:
            with self._changed:
                self._working += 1


def _see_through(case: Case, team: deque[Runner], context: Context, working: _Working) -> Result:
    """The case's one result. `team[0]` is the device in use, and stays so until it fails."""
    lost: list[Lost] = []
    while True:
        runner = team[0]
        was_down = runner.down
        result = run_case(case.but(device=runner.device.name), runner, context, lost)
        if result.status != Status.ERROR:
            return result
        if runner.down and len(team) == 1 and not was_down:
            log.warning("%s", runner.down)
        if result.attempts > len(lost):  # it got as far as the device
            kinds = (*TRANSIENT, *(_OF_ONE_DEVICE if len(team) > 1 else ()))
            if result.findings[0].kind not in kinds or result.attempts >= ATTEMPTS:
                return result
        elif not runner.down:
            return result  # the fault is the host's
        team.rotate(-1)
        if not (_choose(team) or working.wait_for(lambda: _choose(team, revive=True))):
            return result
        if result.attempts > len(lost):
            log.warning("%s Trying %s again.", result.reason, case.id)
            lost.append(set_aside(result, context.folder))
        settle(context.folder.run, result.case)


def _choose(team: deque[Runner], *, revive: bool = False) -> bool:
    """Bring to the front a device that is not down, if there is one."""
    for _ in range(len(team)):
        if not team[0].down or (revive and team[0].revive()):
            return True
        team.rotate(-1)
    return False
