"""The lab's devices and queue, as tables."""

from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from harness.core.figures import size
from harness.scheduler.fleet.reach import reachable, statuses
from harness.scheduler.fleet.survey import DeviceStatus
from harness.scheduler.leases.lease import Ticket
from harness.scheduler.leases.presence import Presence, lab_turns, running

Rows = list[tuple[str, ...]]  # the first has the headings


def tables(devices: Path | None) -> dict[str, Rows]:
    """The lab as it is now, by title."""
    seen = statuses(reachable(devices).values())
    return {
        "Devices": _devices(seen),
        "Trouble": _troubles(seen),
        "Runs going on": _runs(running()),
        "Queue": _turns(lab_turns()),
    }


def print_devices(seen: Sequence[DeviceStatus]) -> None:
    screen = _print(_devices(seen))
    for each in seen:
        for gpu in (each.facts and each.facts.gpus) or ():
            screen.print(f"{each.name}: OpenCL on {gpu}", soft_wrap=True)
    for _, trouble in _troubles(seen)[1:]:
        screen.print(trouble, soft_wrap=True)


def print_queue(runs: Sequence[Presence], turns: Sequence[tuple[int, Ticket]]) -> None:
    _print(_runs(runs))
    if turns:
        _print(_turns(turns))


def _print(rows: Rows) -> Console:
    screen = Console(markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 250
    table = Table(*(Column(head, overflow="fold") for head in rows[0]), box=box.SIMPLE_HEAD)
    for row in rows[1:]:
        table.add_row(*row)
    screen.print(table)
    return screen


def _devices(seen: Sequence[DeviceStatus]) -> Rows:
    rows = [(e.name, e.state, _what(e), _health(e), _holder(e)) for e in seen]
    return [("device", "state", "what it is", "health", "holder"), *rows]


def _troubles(seen: Sequence[DeviceStatus]) -> Rows:
    rows: Rows = [("device", "trouble")]
    for each in seen:
        if each.trouble:
            rows.append((each.name, each.trouble))
        if each.standing.quarantined:
            faults = f"{each.standing.faults} lab faults in a row"
            rows.append((each.name, f"{each.name}: {faults}. {each.standing.last_fault}"))
    return rows


def _runs(runs: Sequence[Presence]) -> Rows:
    rows = [(r.run, r.user, r.priority, r.command) for r in runs]
    return [("run", "user", "priority", "command"), *rows]


def _turns(turns: Sequence[tuple[int, Ticket]]) -> Rows:
    rows = [
        (t.case, f"waiting ({n})" if n else "running", t.run, f"{t.since.astimezone():%H:%M:%S}")
        for n, t in turns
    ]
    return [("case", "state", "run", "asked at"), *rows]


def _what(seen: DeviceStatus) -> str:
    facts = seen.facts
    parts = [facts.model, facts.abi, facts.api and f"API {facts.api}"] if facts else []
    return _listed(*parts, seen.emulated and "emulated")


def _health(seen: DeviceStatus) -> str:
    if not (health := seen.health):
        return ""
    celsius = health.battery_celsius or health.processor_celsius
    return _listed(
        health.free_bytes is not None and f"{size(health.free_bytes)} free",
        health.battery_percent is not None and f"battery {health.battery_percent}%",
        celsius is not None and f"{celsius:.0f} °C",
    )


def _holder(seen: DeviceStatus) -> str:
    return _listed(
        seen.holder and f"{seen.holder.user}'s run {seen.holder.run}",
        seen.queue and f"{len(seen.queue)} waiting",
        seen.reservation,
    )


def _listed(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)
