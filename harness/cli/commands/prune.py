from typing import Annotated

from typer import Option, echo


def command(
    keep: Annotated[
        str | None,
        Option(metavar="SIZE", help="How much to keep.  [default: HARNESS_KEEP, or 20GB]"),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove the oldest runs until the rest fit. A sign-off's evidence is never removed."""
    from harness.core.figures import size
    from harness.scheduler.runs.retention import prune, size_limit
    from harness.store.results import Store

    removed = prune(Store(), size_limit(keep), pretend=dry_run)
    for run, freed in removed.items():
        echo(f"{'would remove' if dry_run else 'removed'} {run} ({size(freed)})")
    if not removed:
        echo("There is nothing to remove.")
