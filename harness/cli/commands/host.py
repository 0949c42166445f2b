import socket
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli import options
from harness.core.errors import UsageError


def command(
    devices: options.Devices = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="[default: this machine's name]")
    ] = None,
) -> None:
    """Serve this machine's devices to a lab of many hosts, until Ctrl-C."""
    from harness.config.devices import DEFAULT_FILE, read_devices
    from harness.config.shared import load_shared
    from harness.scheduler.hosts import require_extra

    if not (shared := load_shared()):
        raise UsageError("there is no shared.yaml in HARNESS_HOME, and HARNESS_SHARED names none.")
    require_extra()
    from harness.scheduler.hosts.host import serve

    path: Path = devices or DEFAULT_FILE
    served = read_devices(path)
    served.pop("local", None)  # to each submitter, that name means their own machine
    if not served:
        raise UsageError(f"{path} has no device to serve. `harness devices scan` adds phones.")
    serve(name or socket.gethostname(), served, shared)
