from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from harness.cli import groups, options

if TYPE_CHECKING:
    from harness.campaigns.conduct import Settings


@groups.takes(groups.settings)
def command(
    run: Annotated[
        str, Argument(metavar="RUN", help="An id, the start of one, latest, or a run's folder.")
    ],
    case: Annotated[
        str | None,
        Argument(
            metavar="[CASE]", help="A case's id, or part of it.  [default: the first failure]"
        ),
    ] = None,
    *,
    times: Annotated[int, Option(min=1, max=10_000, metavar="N", help="How often.")] = 1,
    device: Annotated[str | None, Option(metavar="NAME", help="On another device.")] = None,
    build: Annotated[
        str | None, Option(metavar="SPEC", help="With another build, such as one with a fix.")
    ] = None,
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Run one case of an earlier run again, with the same scenario, inputs and seed."""
    from harness.campaigns.investigate.replay import repro
    from harness.cli.closing import conclude

    record = repro(run, case, settings, times=times, device=device, build=build)
    conclude(record, as_json=as_json)
