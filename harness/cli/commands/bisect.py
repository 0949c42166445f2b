"""harness bisect"""

from typing import Annotated

import typer
from typer import Option

from harness.cli import options

app = typer.Typer(
    help="Find the first bad version, commit, operator or converter pass.", no_args_is_help=True
)

Suite = Annotated[str, Option(metavar="NAME|FILE", help="The suite that has --scenario.")]
Scenario = Annotated[
    str | None,
    Option(metavar="NAME", help="The scenario that fails.  [default: each sample once]"),
]
Duration = Annotated[
    float, Option(parser=options.seconds, metavar="3s", help="Of each run of --scenario.")
]
Attempts = Annotated[
    int, Option(min=1, metavar="N", help="Runs in which the failure must show at least once.")
]
Confidence = Annotated[
    float, Option(metavar="P", help="That a failure which comes only sometimes was not missed.")
]


@app.command()
def builds(
    device: options.Device,
    model: options.Model,
    good: Annotated[str, Option(metavar="SPEC", help="An older build that works.")],
    bad: Annotated[str, Option(metavar="SPEC", help="A newer build that fails.")] = "intree",
    between: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="The builds between, oldest first.  [default: the releases or commits]",
        ),
    ] = None,
    build: Annotated[
        str | None, Option(metavar="SPEC", help="Keep this runtime, and bisect the converter.")
    ] = None,
    converter: Annotated[
        str | None, Option(metavar="SPEC", help="Keep this converter, and bisect the runtime.")
    ] = None,
    export: options.Export = None,
    precision: options.Precision = "fp32",
    place: options.Place = "cpu",
    threads: options.Threads = 1,
    input_shape: options.InputShape = None,
    suite: Suite = "stress",
    scenario: Scenario = None,
    duration: Duration = 3,
    attempts: Attempts = 30,
    confidence: Confidence = 0.99,
    devices: options.Devices = None,
    catalog: options.Catalog = None,
    out: options.Out = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Find the first bad version or commit."""
    from harness.campaigns.bisect.builds import bisect_builds
    from harness.campaigns.bisect.search import Method
    from harness.campaigns.conduct import Settings
    from harness.campaigns.target import Target
    from harness.cli.closing import conclude

    target = Target.of(
        device=device,
        model=model,
        converter=converter,
        export=export,
        precision=precision,
        place=place,
        threads=threads,
        input_shape=input_shape,
    )
    settings = Settings(devices=devices, catalog=catalog, out=out, seed=seed)
    method = Method(
        suite=suite, scenario=scenario, duration=duration, attempts=attempts, confidence=confidence
    )
    record = bisect_builds(
        target, settings, method, good=good, bad=bad, between=between or (), runtime=build
    )
    conclude(record, as_json=as_json)


@app.command()
def graph(
    device: options.Device,
    model: options.Model,
    build: options.Build = "intree",
    converter: options.Converter = None,
    export: options.Export = None,
    precision: options.Precision = "fp32",
    place: options.Place = "cpu",
    threads: options.Threads = 1,
    input_shape: options.InputShape = None,
    suite: Suite = "stress",
    scenario: Scenario = None,
    duration: Duration = 3,
    attempts: Attempts = 30,
    confidence: Confidence = 0.99,
    devices: options.Devices = None,
    catalog: options.Catalog = None,
    out: options.Out = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Find the first operator and converter pass at which a model fails, and save that part."""
    from harness.campaigns.bisect.graph import bisect_graph
    from harness.campaigns.bisect.search import Method
    from harness.campaigns.conduct import Settings
    from harness.campaigns.target import Target
    from harness.cli.closing import conclude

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
    settings = Settings(devices=devices, catalog=catalog, out=out, seed=seed)
    method = Method(
        suite=suite, scenario=scenario, duration=duration, attempts=attempts, confidence=confidence
    )
    conclude(bisect_graph(target, settings, method), as_json=as_json)
