from typing import TYPE_CHECKING, Annotated

from typer import Option, echo

from harness.cli import groups, options

if TYPE_CHECKING:
    from harness.campaigns.matrix.run import Estimate
    from harness.campaigns.session import Settings


@groups.takes(groups.settings)
def command(
    *,
    suite: Annotated[str, Option(metavar="NAME|FILE", help="The axes and rules.")] = "nightly",
    device: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this device. May be repeated.")
    ] = None,
    model: Annotated[
        list[str] | None, Option(metavar="NAME|PATH", help="Only this model. May be repeated.")
    ] = None,
    cell: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this cell; takes *. May be repeated.")
    ] = None,
    shard: Annotated[str | None, Option(metavar="2/4", help="Only this part of the cells.")] = None,
    budget: Annotated[
        float | None,
        Option(parser=options.seconds, metavar="30m", help="Start no cell after this long."),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="RUN", help="Compare with this run.  [default: each cell's last result]"),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the cells and estimate their time; run nothing.")
    ] = False,
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Try every combination of model, converter, runtime and device, and report what changed."""
    from harness.campaigns.matrix.run import CellFilter, matrix, plan
    from harness.cli.closing import conclude

    selection = CellFilter(
        suite=suite, devices=device or (), models=model or (), cells=cell or (), shard=shard
    )
    if dry_run:
        _show(plan(selection, settings), as_json)
        return
    conclude(matrix(selection, settings, baseline=baseline, budget=budget), as_json=as_json)


def _show(plan: "Estimate", as_json: bool) -> None:
    import json

    from harness.core.figures import duration, plural
    from harness.report.text import columns

    longest = max(plan.seconds.values())
    if as_json:
        cells = [{"id": c.id, "expected": c.expect and c.expect.reason} for c in plan.cells]
        echo(json.dumps({"schema": 1, "estimated_seconds": longest, "cells": cells}, indent=2))
        return
    rows = [(c.id, f"expected to fail: {c.expect.reason}" if c.expect else "") for c in plan.cells]
    echo("\n".join(columns(rows)))
    echo(
        f"{plural(len(plan.cells), 'cell')} on {plural(len(plan.seconds), 'device')}: estimated "
        f"{duration(longest)}, plus any first builds and conversions ({plan.timed:,} timed in "
        f"earlier runs, {len(plan.cells) - plan.timed:,} guessed)."
    )
