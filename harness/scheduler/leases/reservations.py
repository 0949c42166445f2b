"""Keeping a device for one user, and giving it back."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness.config.devices import load_devices
from harness.core.errors import LabError, UsageError, unknown_name
from harness.devices.connect import connect
from harness.scheduler.leases.lease import DeviceQueue, FaultStreak, Reservation, current_user

_LONGEST = timedelta(days=30)


def reserve(name: str, devices: Path | None, seconds: float, note: str) -> Reservation:
    if not 0 < seconds <= _LONGEST.total_seconds():
        raise UsageError(f"--for: a reservation lasts for some time, up to {_LONGEST.days}d.")
    until = datetime.now(UTC) + timedelta(seconds=seconds)
    wanted = Reservation(user=current_user(), until=until, note=note)
    if (held := _queue(name, devices).reserve(wanted)) != wanted:
        raise LabError(f"{name} is {held}. Ask them to release it.")
    return wanted


def release(name: str, devices: Path | None, *, force: bool) -> None:
    queue = _queue(name, devices)
    reservation = queue.reservation
    if reservation and reservation.user != current_user() and not force:
        raise UsageError(f"{name} is {reservation}. Ask them, or add --force.")
    queue.unreserve()
    queue.record(FaultStreak())


def _queue(name: str, devices: Path | None) -> DeviceQueue:
    known = load_devices(devices)
    if name not in known:
        raise unknown_name("device", name, known)
    try:
        with connect(known[name]) as connection:
            return DeviceQueue.of(known[name], connection.facts)
    except LabError:
        if not DeviceQueue.remembered(known[name]).exists():
            raise
        return DeviceQueue.remembered(known[name])
