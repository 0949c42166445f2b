"""harness devices"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import options

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="A device's name.")]


@app.callback(invoke_without_command=True)
def show(
    context: typer.Context,
    devices: options.Devices = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print them as JSON.")] = False,
) -> None:
    """Show each device's state, holder and health."""
    context.obj = devices
    if context.invoked_subcommand:
        return
    import json

    from harness.cli.roster import print_devices
    from harness.scheduler.fleet.reach import reachable, statuses

    seen = statuses(reachable(devices).values(), gpus=True)
    if as_json:
        typer.echo(json.dumps([each.model_dump(mode="json") for each in seen], indent=2))
    else:
        print_devices(seen)


@app.command()
def scan(context: typer.Context, devices: options.Devices = None) -> None:
    """Add an entry to devices.yaml for each attached phone that has none."""
    from harness.devices.scanning import scan

    path = devices or context.obj or Path("devices.yaml")
    added = scan(path)
    typer.echo(f"Added to {path}: {', '.join(added)}." if added else "No phone needs an entry.")


@app.command()
def reserve(
    context: typer.Context,
    name: Name,
    seconds: Annotated[
        float, typer.Option("--for", parser=options.seconds, metavar="1h", help="How long.")
    ] = "1h",  # type: ignore[assignment]
    note: Annotated[str, typer.Option(metavar="TEXT", help="Shown to those who wait.")] = "",
    devices: options.Devices = None,
) -> None:
    """Keep a device for your own runs for a while. Other users' cases wait."""
    from harness.scheduler.leases.reservations import reserve

    typer.echo(f"{name} is {reserve(name, devices or context.obj, seconds, note)}.")


@app.command()
def release(
    context: typer.Context,
    name: Name,
    force: Annotated[bool, typer.Option("--force", help="Even if it is another user's.")] = False,
    devices: options.Devices = None,
) -> None:
    """End a device's reservation, and its quarantine."""
    from harness.scheduler.leases.reservations import release

    release(name, devices or context.obj, force=force)
    typer.echo(f"{name} is neither reserved nor quarantined.")
