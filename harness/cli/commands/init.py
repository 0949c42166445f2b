from pathlib import Path
from typing import Annotated

from typer import Argument, echo


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Your repository.")] = Path(),
) -> None:
    """Write a starter devices.yaml, suites, a CI workflow and editor schemas.

    Your own files are kept. Run it again after an upgrade, to renew the schemas.
    """
    from harness.config.starter import RUNNER, requirement, write_starter

    written = write_starter(folder)
    for path, new in written.items():
        echo(f"{'wrote' if new else 'kept '} {path}")
    if written[folder / RUNNER] and not requirement():
        echo(f"\nFor CI, say in {RUNNER} where pip finds harness.")
    echo("\nNext: harness stress --device local --model ocr_rec")
