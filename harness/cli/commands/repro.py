from typing import TYPE_CHECKING, Annotated

from typer import Option

from harness.cli import groups, options
from harness.cli.commands.investigate import CaseName, RunName

if TYPE_CHECKING:
    from harness.campaigns.session import Settings


@groups.takes(groups.settings)
def command(
    run: RunName,
    case: CaseName = None,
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
