"""Keeping a device for one user, and giving it back, on whichever host has it."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness.config.shared import load_shared
from harness.core.data import Frozen
from harness.core.device import Device
from harness.core.errors import LabError, UsageError, unknown_name
from harness.devices.connect import connect
from harness.scheduler.fleet.reach import reachable
from harness.scheduler.leases.lease import DeviceQueue, FaultStreak, Reservation, current_user

_LONGEST = timedelta(days=30)


class Release(Frozen):
    user: str
    force: bool  # even if the reservation is another user's


def reserve(name: str, devices: Path | None, seconds: float, note: str) -> Reservation:
    if not 0 < seconds <= _LONGEST.total_seconds():
        raise UsageError(f"--for: a reservation lasts for some time, up to {_LONGEST.days}d.")
    until = datetime.now(UTC) + timedelta(seconds=seconds)
    wanted = Reservation(user=current_user(), until=until, note=" ".join(note.split()))
    if (held := _change(name, devices, wanted)) != wanted:
        raise LabError(f"{name} is {held}. Ask them to release it.")
    return wanted


def release(name: str, devices: Path | None, *, force: bool) -> None:
    if held := _change(name, devices, Release(user=current_user(), force=force)):
        raise UsageError(f"{name} is {held}. Ask them, or add --force.")


def change_here(device: Device, change: Reservation | Release) -> Reservation | None:
    """Makes the change, unless another user's reservation is in the way. Gives what stands."""
    queue = _queue(device)
    if isinstance(change, Reservation):
        return queue.reserve(change)
    if (held := queue.reservation) and held.user != change.user and not change.force:
        return held
    queue.unreserve()
    queue.record(FaultStreak())
    return None


def _change(name: str, devices: Path | None, change: Reservation | Release) -> Reservation | None:
    known = reachable(devices)
    if name not in known:
        raise unknown_name("device", name, known)
    if not (known[name].served_by and (shared := load_shared())):
        return change_here(known[name], change)
    from harness.scheduler.hosts.remote import WorkflowClient
    from harness.scheduler.hosts.requests import HostRequest

    return WorkflowClient(shared).ask(HostRequest(device=name, change=change)).reservation


def _queue(device: Device) -> DeviceQueue:
    try:
        with connect(device) as connection:
            return DeviceQueue.of(device, connection.facts)
    except LabError:
        if not DeviceQueue.remembered(device).exists():
            raise
        return DeviceQueue.remembered(device)
