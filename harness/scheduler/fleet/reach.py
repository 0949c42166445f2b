"""The devices that a command can reach: this machine's own, and those that other hosts serve."""

import logging
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.config.devices import load_devices
from harness.config.shared import load_shared
from harness.core.device import Device
from harness.core.errors import LabError
from harness.scheduler.fleet.local import LocalRunner
from harness.scheduler.fleet.runner import Runner
from harness.scheduler.fleet.selection import Selector
from harness.scheduler.fleet.survey import Availability, DeviceStatus, survey
from harness.scheduler.hosts import require_extra
from harness.scheduler.leases.lease import current_user

log = logging.getLogger(__name__)


def reachable(path: Path | None) -> dict[str, Device]:
    """A served device takes the place of an entry of the same name."""
    devices = load_devices(path)
    if shared := load_shared():
        require_extra()
        from harness.scheduler.hosts.directory import HostDirectory

        devices |= {name: served.device for name, served in HostDirectory(shared).call().items()}
    return devices


def runners(devices: Mapping[str, Device], cancel: threading.Event) -> dict[str, Runner]:
    found: dict[str, Runner] = {
        n: LocalRunner(d, cancel) for n, d in devices.items() if not d.served_by
    }
    if shared := load_shared():
        from harness.scheduler.hosts.remote import RemoteRunner, WorkflowClient

        client = WorkflowClient(shared)
        found |= {n: RemoteRunner(d, client, cancel) for n, d in devices.items() if d.served_by}
    return found


def statuses(devices: Iterable[Device], *, gpus: bool = False) -> list[DeviceStatus]:
    """A served device is as its host last saw it."""
    wanted = list(devices)
    own = [each for each in wanted if not each.served_by]
    seen = {each.name: each for each in survey(own, gpus=gpus)}
    if shared := load_shared():
        from harness.scheduler.hosts.directory import HostDirectory

        seen |= {name: served.status for name, served in HostDirectory(shared).call().items()}
    return [seen[each.name] for each in wanted if each.name in seen]


def matching(text: str, selector: Selector, devices: Mapping[str, Device]) -> list[str]:
    """The devices that the selector admits: the best placed first, unless it wants them all."""
    seen = statuses(each for each in devices.values() if selector.admits(each, None) is not False)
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


def _handicap(seen: DeviceStatus) -> tuple[int, bool, int]:
    mine = seen.reservation and seen.reservation.user == current_user()
    rank = (
        -1 if mine and seen.state == Availability.RESERVED else list(Availability).index(seen.state)
    )
    return rank, seen.emulated, len(seen.queue)
