from typing import Annotated

from typer import Option, echo


def command(as_json: Annotated[bool, Option("--json", help="Print it as JSON.")] = False) -> None:
    """Show the runs that are going on, and whose turn it is on each device."""
    from pydantic_core import to_json

    from harness.cli.roster import print_queue
    from harness.scheduler.leases.presence import lab_turns, running

    runs, tickets = running(), lab_turns()
    if as_json:
        cases = [{"turn": turn, **dict(ticket)} for turn, ticket in tickets]
        echo(to_json({"runs": runs, "cases": cases}, indent=2).decode())
    elif runs or tickets:
        print_queue(runs, tickets)
    else:
        echo("No run is going on.")
