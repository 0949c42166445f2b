from typing import Annotated

from typer import Argument, Option, echo

_RUN = "An id, the start of one, latest, or a run's folder."


def command(
    a: Annotated[str, Argument(metavar="A", help=f"The run to compare with. {_RUN}")],
    b: Annotated[str, Argument(metavar="B", help="The other run, usually the later one.")],
    as_json: Annotated[bool, Option("--json", help="Print the comparison as JSON.")] = False,
) -> None:
    """Show what broke, was mended or got slower from one run to another, and what differed."""
    import json

    from harness.campaigns.rewrite import stored_record
    from harness.report.comparison import Comparison, fields, lines

    comparison = Comparison.of(stored_record(a), stored_record(b))
    echo(json.dumps(fields(comparison), indent=2) if as_json else "\n".join(lines(comparison)))
