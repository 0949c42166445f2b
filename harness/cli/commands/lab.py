"""harness lab"""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from harness.lab.lab import Lab

app = typer.Typer(
    help="An emulated phone and boards, behind real ADB and SSH servers. Needs no root.",
    no_args_is_help=True,
)


Shared = Annotated[
    bool, typer.Option("--shared", help="With Temporal, PostgreSQL and two hosts, on loopback.")
]


def _lab(*, shared: bool = False) -> "Lab":
    from harness.config.devices import lab_folder
    from harness.lab.lab import Lab
    from harness.scheduler.hosts import require_extra

    if shared:
        require_extra()
    return Lab(lab_folder(), shared=shared)


@app.command()
def setup(shared: Shared = False) -> None:
    """Fetch the lab's programs into the cache, from this machine's apt sources."""
    from harness.lab.packages import fetch
    from harness.lab.shared import fetch_servers

    if shared:
        fetch_servers()
    typer.echo(f"The emulated lab's programs are in {fetch().folder}.")


@app.command()
def up(shared: Shared = False) -> None:
    """Start the lab, and leave it running until `harness lab down`."""
    lab = _lab(shared=shared)
    lab.up()
    for device in lab.devices.values():
        place = device.adb_server or f"{device.user}@{device.host}:{device.port}"
        typer.echo(f"{device.name:16} {device.transport}  {place}  (emulated)")


@app.command()
def down() -> None:
    """Stop the lab, and everything that runs on its devices."""
    typer.echo("The emulated lab is down." if _lab().down() else "The emulated lab was not up.")


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")], shared: Shared = False
) -> None:
    """Run a command with the lab up, and exit as it does."""
    from harness.lab.running import run_with

    raise typer.Exit(run_with(_lab(shared=shared), command))
