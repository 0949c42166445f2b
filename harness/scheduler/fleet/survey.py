"""How the lab's devices are just now."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness.core.data import Choice, Frozen
from harness.core.device import Device, DeviceFacts, Health
from harness.core.errors import HarnessError
from harness.devices.connect import connect
from harness.devices.gpus import probe_gpus
from harness.devices.health import ailment
from harness.scheduler.leases.lease import DeviceQueue, FaultStreak, Reservation, Ticket


class Availability(Choice):
    """From the best place for a new case to the worst."""

    FREE = "free"
    BUSY = "busy"
    QUARANTINED = "quarantined"
    UNFIT = "unfit"
    RESERVED = "reserved"
    UNREACHABLE = "unreachable"
    ORPHANED = "orphaned"  # its host is silent


class DeviceStatus(Frozen):
    name: str
    state: Availability
    emulated: bool
    facts: DeviceFacts | None
    health: Health | None
    trouble: str | None
    holder: Ticket | None
    queue: tuple[Ticket, ...]
    reservation: Reservation | None
    standing: FaultStreak


def survey(devices: Iterable[Device], *, gpus: bool = False) -> list[DeviceStatus]:
    """Looks at each device, without its lease. To ask for its `gpus` takes a second more."""
    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(partial(look_at, gpus=gpus), devices))


def look_at(
    device: Device, earlier: DeviceStatus | None = None, *, gpus: bool = False
) -> DeviceStatus:
    """With an `earlier` status, the device is left alone, and only its queue is read again."""
    facts, health, queue = None, None, DeviceQueue.remembered(device)
    trouble: HarnessError | str | None
    if earlier:
        facts, health, trouble = earlier.facts, earlier.health, earlier.trouble
    else:
        try:
            with connect(device.but(reconnect=0)) as connection:
                facts, health = connection.facts, connection.health()
                if gpus and not ailment(device, health):
                    facts = facts.but(gpus=probe_gpus(connection))
            queue, trouble = DeviceQueue.of(device, facts), ailment(device, health)
        except HarnessError as error:
            trouble = error
    holder, reservation, streak = queue.holder, queue.reservation, queue.streak
    signs = {
        Availability.UNREACHABLE: not health,
        Availability.RESERVED: reservation,
        Availability.UNFIT: trouble,
        Availability.QUARANTINED: streak.quarantined,
        Availability.BUSY: holder,
    }
    return DeviceStatus(
        name=device.name,
        state=next((state for state, shown in signs.items() if shown), Availability.FREE),
        emulated=facts.emulated if facts else device.emulated,
        facts=facts,
        health=health,
        trouble=str(trouble) if trouble else None,
        holder=holder,
        queue=queue.queue,
        reservation=reservation,
        standing=streak,
    )
