"""`harness inspect`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import options
from harness.core.errors import ExitCode

if TYPE_CHECKING:
    from harness.formats import Inspection


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A model, its folder, or a cache.")],
    against: Annotated[
        str | None,
        typer.Option("--against", metavar="BUILD", help="List what this build lacks to take it."),
    ] = None,
    catalog: options.Catalog = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Say what a model file is and whether it is whole, going by its content.

    It reads ONNX, Paddle's exports, and the files and caches of the runtimes that the harness
    knows. It exits with 1 for a bad file, and for one that the build cannot take.
    """
    from harness.formats import State, inspect_file
    from harness.models.files import models_at
    from harness.report.text import printable

    file = next(models_at(file))
    found = inspect_file(file)
    whole = found.state == State.WHOLE
    verdict = _against(against, catalog, file, found) if against and whole else {}
    if as_json:
        typer.echo(json.dumps(found.model_dump(mode="json") | verdict, indent=2))
    else:
        typer.echo(printable(_in_words(found, verdict)))
    raise typer.Exit(ExitCode.OK if whole and not verdict.get("lacks") else ExitCode.FAILED)


def _against(
    spec: str, catalog: Path | None, file: Path, found: "Inspection"
) -> dict[str, list[str]]:
    from harness.adapters.artifacts import version_warnings
    from harness.adapters.registry import resolve
    from harness.config.catalog import load_catalog

    adapter = resolve(load_catalog(catalog).builds.get(spec, spec))
    return {
        "lacks": adapter.lacks(file, found),
        "warnings": version_warnings(found, adapter.build),
    }


def _in_words(found: "Inspection", verdict: dict[str, list[str]]) -> str:
    operators = ", ".join(f"{name}:{count}" for name, count in found.operators.items())
    rows: dict[str, object] = {
        "format": found.format,
        "format version": found.format_version,
        "converter": found.converter_version,
        "target": found.target,
        "precision": found.precision,
        "size": f"{found.size:,} bytes",
        "inputs": "\n".join(map(str, found.inputs)),
        "outputs": "\n".join(map(str, found.outputs)),
        "operators": textwrap.fill(operators, 80),
        **found.details,
        "state": found.state,
        "problem": found.problem,
        "build lacks": verdict and ("\n".join(verdict["lacks"]) or "nothing"),
        "warning": "\n".join(verdict.get("warnings", ())),
    }
    shown = {name: str(value) for name, value in rows.items() if value not in (None, "", {})}
    width = max(map(len, shown)) + 2
    return "\n".join(
        name.ljust(width) + text.replace("\n", "\n" + " " * width) for name, text in shown.items()
    )
