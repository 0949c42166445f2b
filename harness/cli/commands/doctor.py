from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from harness.cli import options


def command(
    device: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also try all that is assumed of it. May be repeated."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write that for a bug report: no serials or addresses."),
    ] = None,
    devices: options.Devices = None,
    catalog: options.Catalog = None,
) -> None:
    """Say what this machine or a device lacks, and how to get it."""
    from harness.campaigns.doctor.bug_report import require_writable, write_bug_report
    from harness.campaigns.doctor.device import examine_devices
    from harness.campaigns.doctor.host import examine_host
    from harness.campaigns.session import Settings
    from harness.core.errors import UsageError
    from harness.core.files import typed_path
    from harness.core.secrets import redact

    if report:
        if not device:
            raise UsageError("--report is about a device. Name one with --device.")
        require_writable(report := typed_path(report))
    settings, remarks = Settings(devices=devices, catalog=catalog), []
    for remark in chain(
        examine_host(settings), examine_devices(device, settings) if device else ()
    ):
        typer.echo(redact(f"{remark.condition:7} {remark.subject}: {remark.text}"))
        remarks.append(remark)
    if report:
        write_bug_report(report, remarks)
        typer.echo(f"Report: {report}")
    raise typer.Exit(min((each.exit_code for each in remarks if each.exit_code), default=0))
