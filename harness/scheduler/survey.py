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
from harness.scheduler.lease import Desk, Reservation, Standing, Ticket


class State(Choice):
    """From the best place for a new case to the worst."""

    FREE = "free"
    BUSY = "busy"
    QUARANTINED = "quarantined"
    UNFIT = "unfit"
    RESERVED = "reserved"
    UNREACHABLE = "unreachable"
    ORPHANED = "orphaned"  # its host is silent


class Sighting(Frozen):
    name: str
    state: State
    emulated: bool
    facts: DeviceFacts | None
    health: Health | None
    trouble: str | None
    holder: Ticket | None
    queue: tuple[Ticket, ...]
    reservation: Reservation | None
    standing: Standing


def survey(devices: Iterable[Device], *, gpus: bool = False) -> list[Sighting]:
    """Looks at each device, without its lease. To ask for its `gpus` takes a second more."""
    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(partial(look_at, gpus=gpus), devices))


def look_at(device: Device, earlier: Sighting | None = None, *, gpus: bool = False) -> Sighting:
    """With an `earlier` sighting, the device is left alone, and only its desk is read again."""
    facts, health, desk = None, None, Desk.remembered(device)
    trouble: HarnessError | str | None
    if earlier:
        facts, health, trouble = earlier.facts, earlier.health, earlier.trouble
    else:
        try:
            with connect(device.but(reconnect=0)) as connection:
                facts, health = connection.facts, connection.health()
                if gpus and not ailment(device, health):
                    facts = facts.but(gpus=probe_gpus(connection))
            desk, trouble = Desk.of(device, facts), ailment(device, health)
        except HarnessError as error:
            trouble = error
    holder, reservation, standing = desk.holder, desk.reservation, desk.standing
    signs = {
        State.UNREACHABLE: not health,
        State.RESERVED: reservation,
        State.UNFIT: trouble,
        State.QUARANTINED: standing.quarantined,
        State.BUSY: holder,
    }
    return Sighting(
        name=device.name,
        state=next((state for state, shown in signs.items() if shown), State.FREE),
        emulated=facts.emulated if facts else device.emulated,
        facts=facts,
        health=health,
        trouble=str(trouble) if trouble else None,
        holder=holder,
        queue=desk.queue,
        reservation=reservation,
        standing=standing,
    )
