"""Which host serves which devices: each keeps an announcement fresh among the shared files."""

from datetime import UTC, datetime

from harness.config.shared import Shared
from harness.core.cache import slug
from harness.core.data import Frozen
from harness.core.device import Device, Transport
from harness.scheduler.fleet.survey import Availability, DeviceStatus
from harness.scheduler.hosts.files import SharedFiles

# How a device is reached, and whatever may be secret, stays with its host.
_PUBLIC = {"name", "tags", "python", "launcher", "abi", "emulated"}


class Served(Frozen):
    device: Device
    status: DeviceStatus


class Announcement(Frozen):
    host: str
    at: datetime
    devices: tuple[Served, ...]


def public(device: Device, host: str) -> Device:
    """The entry as submitters see it. To them, not even a host's own processor is local."""
    transport = Transport.ADB if device.transport == Transport.ADB else Transport.SSH
    way = {"host": host} if transport == Transport.SSH else {}
    return Device(**device.model_dump(include=_PUBLIC), transport=transport, served_by=host, **way)


class HostDirectory:
    def __init__(self, shared: Shared) -> None:
        self._files = SharedFiles(shared.files)
        self._heartbeat = shared.heartbeat

    def announce(self, host: str, devices: list[Served]) -> None:
        announcement = Announcement(host=host, at=datetime.now(UTC), devices=devices)
        self._files.write(f"hosts/{slug(host)}.json", announcement.model_dump_json().encode())

    def call(self, host: str | None = None) -> dict[str, Served]:
        """Every served device, or one host's, by name. Those of a silent host are orphaned."""
        found = self._files.parsed(f"hosts/{slug(host) if host else '*'}.json", Announcement)
        served = {}
        for said in sorted(found, key=lambda a: a.at):
            silent = (datetime.now(UTC) - said.at).total_seconds() > self._heartbeat
            for each in said.devices:
                name = each.device.name
                served[name] = _orphaned(each, said) if silent else each
        return served


def same_phone(one: DeviceStatus, other: DeviceStatus) -> bool:
    serials = [each.facts and each.facts.android and each.facts.unit for each in (one, other)]
    return bool(serials[0]) and serials[0] == serials[1]


def is_orphan(served: Served) -> bool:
    return served.status.state == Availability.ORPHANED


def _orphaned(served: Served, said: Announcement) -> Served:
    trouble = (
        f"{served.device.name}: its host, {said.host}, has been silent since "
        f"{said.at.astimezone():%Y-%m-%d %H:%M:%S}. Start `harness host` there."
    )
    status = served.status.but(state=Availability.ORPHANED, trouble=trouble, holder=None, queue=())
    return served.but(status=status)
