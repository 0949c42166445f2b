"""How the lab's devices are just now, and which of them a selector should get."""

import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from harness.core.data import Choice, Frozen
from harness.core.device import Device, DeviceFacts, Health
from harness.core.errors import HarnessError, LabError
from harness.devices.connect import connect
from harness.devices.health import ailment
from harness.scheduler.lease import Desk, Reservation, Standing, Ticket, current_user
from harness.scheduler.selection import Selector

log = logging.getLogger(__name__)


class State(Choice):
    """From the best place for a new case to the worst."""

    FREE = "free"
    BUSY = "busy"
    QUARANTINED = "quarantined"
    UNFIT = "unfit"
    RESERVED = "reserved"
    UNREACHABLE = "unreachable"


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


def survey(devices: Iterable[Device]) -> list[Sighting]:
    """Looks at each device, without its lease."""
    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(_look_at, devices))


def _look_at(device: Device) -> Sighting:
    facts, health, desk = None, None, Desk.remembered(device)
    trouble: HarnessError | None
    try:
        with connect(device.but(reconnect=0)) as connection:
            facts, health = connection.facts, connection.health()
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


def matching(text: str, selector: Selector, devices: Mapping[str, Device]) -> list[str]:
    """The devices that the selector admits: the best placed first, unless it wants them all."""
    seen = survey(each for each in devices.values() if selector.admits(each, None) is not False)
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
