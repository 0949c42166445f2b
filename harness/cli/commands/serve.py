from typing import Annotated

from typer import Option, echo

from harness.cli import options


def command(
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. The pages ask for no password.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8350,
    devices: options.Devices = None,
) -> None:
    """Serve a read-only page of the devices, the queue and the reports."""
    from harness.cli.roster import tables
    from harness.config.devices import load_devices
    from harness.report.server import Site
    from harness.store.results import Store

    load_devices(devices)  # a mistake there is for the terminal, not for the first visitor
    with Site(host, port, Store(), lambda: tables(devices)) as site:
        echo(f"Serving http://{host}:{site.server_port}/ until Ctrl-C.")
        site.serve_forever()
