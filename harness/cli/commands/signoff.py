"""`harness signoff`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from harness.cli import groups, options
from harness.core.errors import ExitCode

if TYPE_CHECKING:
    from harness.campaigns.session import Settings


@groups.takes(groups.settings)
def command(
    *,
    build: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="The build to release.  [default: the policy's]"),
    ] = None,
    policy: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="What must have run, and the gates.")
    ] = "release",
    last_release: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="The build to compare with, in place of the policy's."),
    ] = None,
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Judge the stored results; run nothing.")
    ] = False,
    verify: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Check an earlier sign-off instead: 0 for an intact go."),
    ] = None,
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Decide whether a build may ship: go (exit 0), no-go (1) or not enough evidence (3).

    Only results for the exact build and artifacts count. What is missing is run.
    """
    if verify:
        _verify(verify, build, settings.catalog, as_json)

    from harness.campaigns.signoff.campaign import signoff
    from harness.cli.closing import conclude

    record = signoff(
        build, settings, policy=policy, last_release=last_release, run_missing=not no_run
    )
    conclude(record, as_json=as_json)


def _verify(place: Path, spec: str | None, catalog: Path | None, as_json: bool) -> NoReturn:
    from harness.campaigns.signoff.verification import verification
    from harness.report.text import one_line

    problems, decision, digest = verification(place, spec, catalog)
    if as_json:
        found = {"intact": not problems, "problems": problems, "decision": decision}
        typer.echo(json.dumps({**found, "manifest_sha256": digest}, indent=2))
    else:
        verdict = "NOT INTACT" if problems else f"INTACT: the decision was {decision}"
        lines = [
            f"  {one_line(problem)}" for problem in problems
        ]  # a name cannot pose as a verdict
        typer.echo("\n".join([*lines, verdict, f"Manifest SHA-256: {digest}"]))
    raise typer.Exit(decision.verdict.exit_code if decision else ExitCode.FAILED)
