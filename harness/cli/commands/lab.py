"""harness lab"""

import os
import shutil
import signal
import subprocess
import sysconfig
from typing import TYPE_CHECKING, Annotated

import typer

from harness.core.errors import UsageError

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
    # `harness` must mean this one, even if its environment was never activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not shutil.which(command[0], path=path):
        raise UsageError(f'cannot run "{command[0]}": there is no such program.')
    lab = _lab(shared=shared)
    with lab.in_use():
        child = subprocess.Popen(command, env={**os.environ, **lab.environment, "PATH": path})
        _forward_signals(child)
        status = child.wait()
    raise typer.Exit(status if status >= 0 else 128 - status)


def _forward_signals(child: subprocess.Popen[bytes]) -> None:
    """Let the command end in its own way, while its devices are still there."""
    numbers = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    while child.poll() is None:
        got = signal.sigtimedwait(numbers, 1)
        # What the terminal sends (it has no process id) has reached the command already.
        if got and got.si_pid and got.si_signo != signal.SIGCHLD:
            child.send_signal(got.si_signo)
