from typing import TYPE_CHECKING, Annotated

from typer import Option

from harness.cli import groups, options

if TYPE_CHECKING:
    from harness.campaigns.session import Settings
    from harness.campaigns.target import Target


@groups.takes(groups.target, groups.settings)
def command(
    target: "Target",
    *,
    suite: Annotated[str, Option(metavar="NAME|FILE", help="The scenarios.")] = "stress",
    scenario: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this scenario. May be repeated.")
    ] = None,
    duration: Annotated[
        float | None,
        Option(
            parser=options.seconds,
            metavar="30s",
            help="Time under load on each device, shared among the scenarios.",
        ),
    ] = None,
    lanes: Annotated[
        int | None, Option(min=1, metavar="N", help="Streams of requests, in every scenario.")
    ] = None,
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Put a model under concurrent load on a device, and check every output."""
    from harness.campaigns.stress import stress
    from harness.cli.closing import conclude

    record = stress(
        target, settings, suite=suite, scenarios=scenario or (), duration=duration, lanes=lanes
    )
    conclude(record, as_json=as_json)
