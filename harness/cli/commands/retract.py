from typing import Annotated

from typer import Argument, Option, echo


def command(
    run: Annotated[
        str, Argument(metavar="RUN", help="An id, the start of one, latest, or a run's folder.")
    ],
    case: Annotated[
        str | None,
        Argument(metavar="[CASE]", help="A case's id, or part of it.  [default: every failure]"),
    ] = None,
    *,
    reason: Annotated[str, Option(metavar="TEXT", help="What the mistake was.")],
) -> None:
    """Stop a failure counting against its build, since the lab or a mistake caused it.

    The result stays on record, and each sign-off that relies on the retraction prints it.
    """
    from harness.campaigns.signoff.retraction import retract
    from harness.report.text import one_line

    for each in retract(run, case, reason):
        echo(one_line(f"{each.case} of {each.run} is retracted by {each.user}: {each.reason}"))
