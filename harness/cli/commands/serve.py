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
    """Serve a read-only site of the runs, the devices and the models."""
    from functools import partial
    from socketserver import BaseServer

    from harness.campaigns.rewrite import recall
    from harness.cli.roster import tables
    from harness.config.devices import load_devices
    from harness.report.site.server import create_app, listen
    from harness.store.results import Store

    load_devices(devices)  # a mistake there is for the terminal, not for the first visitor
    store = Store()
    app = partial(create_app, store, partial(recall, store=store), partial(tables, devices))
    server = listen(host, port, app)
    echo(f"Serving http://{f'[{host}]' if ':' in host else host}:{server.port}/ until Ctrl-C.")
    with server:
        BaseServer.serve_forever(server)  # Werkzeug's own swallows Ctrl-C, and its exit code
