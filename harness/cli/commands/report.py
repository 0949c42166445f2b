from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def command(
    run: Annotated[
        str, Argument(metavar="RUN", help="An id, the start of one, latest, or a run's folder.")
    ] = "latest",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write.  [default: the run's folder]")
    ] = None,
) -> None:
    """Write a run's report again, also if the run was killed, and print its path."""
    from harness.campaigns.rewrite import rewrite

    echo(rewrite(run, out))
