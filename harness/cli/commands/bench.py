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
    build: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="Repeat it to compare with the first.  [default: intree]"),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=A,B",
            help="Try several of threads, power-mode, size or precision. May be repeated.",
        ),
    ] = None,
    rounds: Annotated[
        int | None,
        Option(min=1, max=500, metavar="N", help="Process starts of each.  [default: as needed]"),
    ] = None,
    duration: Annotated[
        float,
        Option(parser=options.seconds, metavar="60s", help="Stop refining the ratios after this."),
    ] = 60,
    cpus: Annotated[
        str,
        Option(
            metavar="4-7|auto|any", help="The cores to pin to; auto: the fastest, one a thread."
        ),
    ] = "auto",
    cool_to: Annotated[
        float, Option(metavar="CELSIUS", help="Wait while a phone's battery is warmer.")
    ] = 38,
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Time builds side by side on one device, and say whether they differ."""
    from harness.campaigns.bench.rounds import Effort
    from harness.campaigns.bench.run import bench
    from harness.campaigns.bench.sweep import Sweep
    from harness.cli.closing import conclude

    record = bench(
        [target.but(build=spec) for spec in build or ()] or [target],
        settings,
        sweep=Sweep.of(sweep or ()),
        effort=Effort(rounds=rounds, duration=duration, celsius=cool_to, cpus=cpus),
    )
    conclude(record, as_json=as_json)
