"""The lab's devices and queue, as tables."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from harness.scheduler.lease import Ticket
from harness.scheduler.presence import Presence
from harness.scheduler.survey import Sighting


def print_devices(seen: Sequence[Sighting]) -> None:
    rows = [(e.name, e.state, _what(e), _health(e), _holder(e)) for e in seen]
    screen = _print(("device", "state", "what it is", "health", "holder"), rows)
    for each in seen:
        if each.trouble:
            screen.print(each.trouble, soft_wrap=True)
        if each.standing.quarantined:
            faults = f"{each.standing.faults} lab faults in a row"
            screen.print(f"{each.name}: {faults}. {each.standing.last_fault}", soft_wrap=True)


def print_queue(runs: Sequence[Presence], turns: Sequence[tuple[int, Ticket]]) -> None:
    _print(
        ("run", "user", "priority", "command"),
        [(r.run, r.user, r.priority, r.command) for r in runs],
    )
    rows = [
        (t.case, f"waiting ({n})" if n else "running", t.run, f"{t.since.astimezone():%H:%M:%S}")
        for n, t in turns
    ]
    if rows:
        _print(("case", "state", "run", "asked at"), rows)


def _print(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Console:
    screen = Console(markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 250
    table = Table(box=box.SIMPLE_HEAD)
    for head in heads:
        table.add_column(head, overflow="fold")
    for row in rows:
        table.add_row(*row)
    screen.print(table)
    return screen


def _what(seen: Sighting) -> str:
    facts = seen.facts
    parts = [facts.model, facts.abi, facts.api and f"API {facts.api}"] if facts else []
    return _listed(*parts, seen.emulated and "emulated")


def _health(seen: Sighting) -> str:
    if not (health := seen.health):
        return ""
    celsius = health.battery_celsius or health.processor_celsius
    return _listed(
        health.free_bytes is not None and f"{health.free_bytes / 1e9:.1f} GB free",
        health.battery_percent is not None and f"battery {health.battery_percent}%",
        celsius is not None and f"{celsius:.0f} °C",
    )


def _holder(seen: Sighting) -> str:
    return _listed(
        seen.holder and f"{seen.holder.user}'s run {seen.holder.run}",
        seen.queue and f"{len(seen.queue)} waiting",
        seen.reservation,
    )


def _listed(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)
