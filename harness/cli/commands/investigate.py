from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from harness.cli import groups, options

if TYPE_CHECKING:
    from harness.campaigns.session import Settings

RunName = Annotated[
    str, Argument(metavar="RUN", help="An id, the start of one, latest, or a run's folder.")
]
CaseName = Annotated[
    str | None,
    Argument(metavar="[CASE]", help="A case's id, or part of it.  [default: the first failure]"),
]


@groups.takes(groups.settings)
def command(
    run: RunName,
    case: CaseName = None,
    *,
    duration: Annotated[
        float | None,
        Option(parser=options.seconds, metavar="5s", help="Of each rerun.  [default: the case's]"),
    ] = None,
    max_runs: Annotated[int, Option(min=1, metavar="N", help="Reruns for each factor.")] = 20,
    shrink: Annotated[bool, Option(help="Also find the smallest case that fails.")] = True,
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Find what a failure depends on, by rerunning it with one factor changed at a time."""
    from harness.campaigns.investigate.campaign import investigate
    from harness.cli.closing import conclude

    record = investigate(
        run, case, settings, duration=duration, most_runs=max_runs, shrinking=shrink
    )
    conclude(record, as_json=as_json, table=False)
