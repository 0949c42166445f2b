from typing import Annotated

from typer import Option, echo


def command(
    kind: Annotated[
        str | None, Option(metavar="NAME", help="Only runs of this command, such as matrix.")
    ] = None,
    limit: Annotated[int, Option(min=1, max=10**9, metavar="N", help="How many.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print them as JSON.")] = False,
) -> None:
    """List the latest runs, newest first."""
    import json

    from harness.campaigns.rewrite import salvaged_store
    from harness.report.listing import entry, lines

    listings = salvaged_store().runs(kind=kind, limit=limit)
    if as_json:
        echo(json.dumps([entry(listing) for listing in listings], indent=2))
    else:
        echo("\n".join(lines(listings)) if listings else "No run is recorded yet.")
