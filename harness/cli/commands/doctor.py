from itertools import chain
from typing import Annotated

import typer

from harness.cli import options


def command(
    device: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also run a short self-test there. May be repeated."),
    ] = None,
    devices: options.Devices = None,
    catalog: options.Catalog = None,
) -> None:
    """Say what this machine lacks, and how to get it."""
    from harness.campaigns.doctor import examine_devices, examine_host
    from harness.campaigns.session import Settings

    settings, codes = Settings(devices=devices, catalog=catalog), []
    for remark in chain(
        examine_host(settings), examine_devices(device, settings) if device else ()
    ):
        typer.echo(f"{remark.condition:7} {remark.subject}: {remark.text}")
        codes.append(remark.exit_code)
    raise typer.Exit(min(filter(None, codes), default=0))
