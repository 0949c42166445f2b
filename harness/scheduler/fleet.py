"""The devices that a command can reach: this machine's own, and those that other hosts serve."""

import logging
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.config.devices import load_devices
from harness.config.shared import load_shared
from harness.core.device import Device
from harness.core.errors import LabError
from harness.scheduler.hosts import require_extra
from harness.scheduler.lease import current_user
from harness.scheduler.post import Post
from harness.scheduler.selection import Selector
from harness.scheduler.station import Station
from harness.scheduler.survey import Sighting, State, survey

log = logging.getLogger(__name__)


def reachable(path: Path | None) -> dict[str, Device]:
    """A served device takes the place of an entry of the same name."""
    devices = load_devices(path)
    if shared := load_shared():
        require_extra()
        from harness.scheduler.hosts.roll import Roll

        devices |= {name: served.device for name, served in Roll(shared).call().items()}
    return devices


def posts(devices: Mapping[str, Device], cancel: threading.Event) -> dict[str, Post]:
    found: dict[str, Post] = {n: Station(d, cancel) for n, d in devices.items() if not d.served_by}
    if shared := load_shared():
        from harness.scheduler.hosts.remote import Courier, RemoteStation

        courier = Courier(shared)
        found |= {n: RemoteStation(d, courier, cancel) for n, d in devices.items() if d.served_by}
    return found


def sightings(devices: Iterable[Device], *, gpus: bool = False) -> list[Sighting]:
    """A served device is as its host last saw it."""
    wanted = list(devices)
    own = [each for each in wanted if not each.served_by]
    seen = {each.name: each for each in survey(own, gpus=gpus)}
    if shared := load_shared():
        from harness.scheduler.hosts.roll import Roll

        seen |= {name: served.sighting for name, served in Roll(shared).call().items()}
    return [seen[each.name] for each in wanted if each.name in seen]


def matching(text: str, selector: Selector, devices: Mapping[str, Device]) -> list[str]:
    """The devices that the selector admits: the best placed first, unless it wants them all."""
    seen = sightings(each for each in devices.values() if selector.admits(each, None) is not False)
    found = [each for each in seen if selector.admits(devices[each.name], each.facts)]
    silent = [each for each in seen if selector.admits(devices[each.name], each.facts) is None]
    if not found:
        reasons = "".join(f"\n{each.trouble}" for each in silent)
        raise LabError(
            f'no device matches "{text}". `harness devices` shows what each one is.{reasons}',
            kind="device-unreachable",
        )
    if selector.every:
        for each in silent:
            log.warning('%s It is left out of "%s".', each.trouble, text)
        return [each.name for each in found]
    return [each.name for each in sorted(found, key=_handicap)]


def _handicap(seen: Sighting) -> tuple[int, bool, int]:
    mine = seen.reservation and seen.reservation.user == current_user()
    rank = -1 if mine and seen.state == State.RESERVED else list(State).index(seen.state)
    return rank, seen.emulated, len(seen.queue)
