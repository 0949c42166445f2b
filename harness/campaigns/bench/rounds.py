"""Runs cases in turn, A B A B, each turn a new process, until their ratios are known."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from harness.analysis.statistics.speed import FEWEST_PAIRS, Ratio, compare
from harness.analysis.statistics.starts import references
from harness.campaigns.bench.pinning import pinned
from harness.campaigns.session import Session
from harness.core.case import Case
from harness.core.errors import LabError
from harness.core.result import Result, Status
from harness.core.scenario import Scenario

log = logging.getLogger(__name__)

# Short turns: the closer in time a pair is, the more of the device's drift cancels.
TURN = Scenario(name="bench", duration=0.2, warmup=3, checks=())
MOST_ROUNDS = 500

_NARROW = math.log(1.03)
_CLEAR = 0.2  # an interval this wide, as a share of its distance from 1, says enough
_LEAST_BATTERY = 30  # percent; near empty, phones slow down to save power
_REST_SECONDS = 600
_REST_POLL_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class Effort:
    rounds: int | None = None  # None: until the intervals are narrow, or `duration` is over
    duration: float = 60
    celsius: float = 38
    cpus: str = "auto"  # or "any", or a list such as "4-7"


def interleave(session: Session, cases: Sequence[Case], effort: Effort) -> list[list[Result]]:
    """Each case's starts, round by round. A case that does not pass is not started again.

    Round 0 is not timed. It builds and stages everything, and takes the profile.
    """
    cases = pinned(session, cases, effort.cpus)
    starts = [[first] for first in session.execute([_profiled(case) for case in cases])]
    devices = {case.device for case in cases}
    deadline = time.monotonic() + effort.duration
    for round_ in range(1, (effort.rounds or MOST_ROUNDS) + 1):
        going = [index for index, made in enumerate(starts) if made[-1].status is Status.PASS]
        enough = effort.rounds is None and round_ > FEWEST_PAIRS
        if enough and (time.monotonic() > deadline or _settled(cases, starts, going)):
            break
        deadline += sum(_rest(session, device, effort.celsius) for device in devices if going)
        if session.cancel.is_set() or not going:
            break
        results = session.execute([cases[index].but(repeat=round_) for index in going])
        for index, result in zip(going, results, strict=True):
            starts[index].append(result)
    return starts


def _profiled(case: Case) -> Case:
    return case.but(scenario=case.scenario.but(options={**case.scenario.options, "profile": "1"}))


def _settled(cases: Sequence[Case], starts: Sequence[list[Result]], going: Sequence[int]) -> bool:
    """Stopping looks at the intervals' width, never at whether they show a difference."""
    return all(
        _is_narrow(compare(starts[index], starts[reference]))
        for index, reference in enumerate(references(cases))
        if reference is not None and index in going and reference in going
    )


def _is_narrow(ratio: Ratio | None) -> bool:
    if ratio is None:
        return False
    return math.log(ratio.high / ratio.low) <= max(_NARROW, _CLEAR * abs(math.log(ratio.value)))


def _rest(session: Session, device: str, celsius: float) -> float:
    """Waits for a phone to cool and charge, and gives the seconds waited."""
    began = time.monotonic()
    while obstacle := _obstacle(session, device, celsius):
        if time.monotonic() - began > _REST_SECONDS:
            raise LabError(
                f"{device} cannot be timed: after {_REST_SECONDS // 60} minutes {obstacle}. "
                "Cool or charge it, or allow more with --cool-to."
            )
        log.info("%s: waiting, as %s", device, obstacle)
        if session.cancel.wait(_REST_POLL_SECONDS):
            break
    return time.monotonic() - began


def _obstacle(session: Session, device: str, celsius: float) -> str | None:
    with suppress(LabError):  # the next start meets the same fault, and records it
        if session.scheduler.facts(device).android:
            health = session.scheduler.ask(device, lambda connection: connection.health())
            if health.battery_celsius is not None and health.battery_celsius > celsius:
                return f"its battery is at {health.battery_celsius:g} °C, above {celsius:g}"
            if health.battery_percent is not None and health.battery_percent < _LEAST_BATTERY:
                return f"its battery is at {health.battery_percent}%, below {_LEAST_BATTERY}"
    return None
