from pathlib import Path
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
    inputs: Annotated[
        list[str],
        Option(
            "--input", metavar="[NAME=]X.npy", help="An array or a picture. One for each input."
        ),
    ],
    outputs: Annotated[
        list[Path], Option("--output", metavar="Y.npy", help="Where an output goes, in order.")
    ],
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Run a model once on a device, on your own input, and save its answer."""
    from harness.campaigns.single import run_once
    from harness.cli.closing import conclude

    conclude(run_once(target, settings, inputs, outputs), as_json=as_json)
