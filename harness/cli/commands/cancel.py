from typing import Annotated

from typer import Argument, echo


def command(
    run: Annotated[str, Argument(metavar="RUN", help="A run's id, its start, or latest.")],
) -> None:
    """Stop a run as Ctrl-C would: its devices are cleaned, and its report is written."""
    from harness.scheduler.leases.presence import ask_to_stop

    name, ended = ask_to_stop(run, patience=30)
    echo(f"{name} has stopped." if ended else f"{name} is stopping; `harness queue` shows it.")
