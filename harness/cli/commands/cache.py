"""harness cache"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from harness.cli import groups, options

if TYPE_CHECKING:
    from harness.campaigns.session import Settings
    from harness.campaigns.target import Target

app = typer.Typer(
    help="Compiled caches: make one for a chip, and prove it there.", no_args_is_help=True
)

Soc = Annotated[
    str | None,
    Option("--target-soc", metavar="NAME", help="The chip's name, in place of the detected one."),
]


@app.command()
@groups.takes(groups.settings)
def build(
    model: options.Model = None,
    device: Annotated[
        str, Option(metavar="NAME", help="The device that is to use the cache.")
    ] = "local",
    soc: Soc = None,
    abi: Annotated[
        str | None,
        Option("--target-abi", metavar="ABI", help="For a target that is not in the lab."),
    ] = None,
    on: Annotated[
        str | None,
        Option(metavar="NAME", help="A device to make it on.  [default: the host, if it can]"),
    ] = None,
    output: Annotated[
        Path, Option(metavar="FILE", help="The cache. Its converted model goes beside it.")
    ] = Path("model.hcc"),
    max_memory: Annotated[
        int | None,
        Option(parser=options.size, metavar="256M", help="The most that the host may use."),
    ] = None,
    build: options.Build = None,
    export: options.Export = None,
    precision: options.Precision = "fp32",
    place: options.Place = "cpu",
    input_shape: options.InputShape = None,
    *,
    settings: "Settings",
) -> None:
    """Make a model's cache for a chip: on this host, or on a device where that needs a driver."""
    from harness.campaigns.caches import CacheRequest, build_cache
    from harness.campaigns.target import Target
    from harness.cli.closing import conclude

    target = Target.of(
        device=[device],
        model=model,
        build=build,
        export=export,
        precision=precision,
        place=place,
        input_shape=input_shape,
    )
    request = CacheRequest(output=output, on=on, soc=soc, abi=abi, max_memory=max_memory)
    made = build_cache(target, settings, request)
    if not isinstance(made, str):
        conclude(made, as_json=False)
    typer.echo(made)


@app.command()
@groups.takes(groups.target, groups.settings)
def verify(
    file: Annotated[
        Path | None, typer.Argument(help="The cache.  [default: one that the host makes now]")
    ] = None,
    *,
    target: "Target",
    soc: Soc = None,
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Prove on a device that a cache loads, and that the model answers correctly from it."""
    from harness.campaigns.caches import verify_cache
    from harness.cli.closing import conclude

    target = target.but(cache=str(file.absolute())) if file else target
    conclude(verify_cache(target, settings, soc=soc), as_json=as_json)
