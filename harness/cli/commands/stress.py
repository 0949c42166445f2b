from typing import Annotated

from typer import Option

from harness.cli import options


def command(
    device: options.Device,
    model: options.Model,
    build: options.Build = "intree",
    converter: options.Converter = None,
    export: options.Export = None,
    precision: options.Precision = "fp32",
    place: options.Place = "cpu",
    threads: options.Threads = 1,
    input_shape: options.InputShape = None,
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
    devices: options.Devices = None,
    catalog: options.Catalog = None,
    out: options.Out = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Put a model under concurrent load on a device, and check every output."""
    from harness.campaigns.conduct import Settings
    from harness.campaigns.stress import stress
    from harness.campaigns.target import Target
    from harness.cli.closing import conclude
    from harness.cli.progress import LiveProgress

    target = Target.of(
        device=device,
        model=model,
        build=build,
        converter=converter,
        export=export,
        precision=precision,
        place=place,
        threads=threads,
        input_shape=input_shape,
    )
    with LiveProgress() as watcher:
        settings = Settings(devices=devices, catalog=catalog, out=out, seed=seed, watcher=watcher)
        record = stress(
            target, settings, suite=suite, scenarios=scenario or (), duration=duration, lanes=lanes
        )
    conclude(record, as_json=as_json)
