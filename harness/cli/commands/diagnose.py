"""`harness diagnose`."""

import json
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.core.errors import UsageError

if TYPE_CHECKING:
    from harness.analysis.diagnosis import Diagnosis

MAX_BYTES = 512 << 20


def command(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A log file, or - for standard input.")],
    rules: Annotated[
        list[Path] | None,
        typer.Option("--rules", metavar="FILE", help="More rules, besides ./diagnosis.yaml."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the diagnosis as JSON.")] = False,
) -> None:
    """Name the failure in a log, with the lines that show it and what to do.

    It knows Paddle-Lite, ONNX Runtime, LiteRT and other mobile runtimes, accelerators' drivers,
    the Android linker, adb and ssh. It exits with 0 whatever the log shows.
    """
    from harness.analysis.diagnosis import diagnose
    from harness.analysis.diagnosis.rulebook import load_rulebook
    from harness.report.text import printable

    rulebook = load_rulebook(rules or ())
    diagnosis = diagnose(_read(log), rulebook)
    text = json.dumps(diagnosis.model_dump(), indent=2) if as_json else _in_words(diagnosis)
    typer.echo(printable(text))


def _read(log: str) -> str:
    try:
        with sys.stdin.buffer if log == "-" else Path(log).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {log}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{log}: a log may have {MAX_BYTES >> 20} MiB at most. "
            "Give its end, as in `tail -c 100M LOG | harness diagnose -`."
        )
    # PowerShell redirects output as UTF-16.
    return content.decode(json.detect_encoding(content), errors="replace")


def _in_words(diagnosis: "Diagnosis") -> str:
    where = f"line {diagnosis.line}" if diagnosis.line else "no failure in this log"
    sections = {
        "Evidence": diagnosis.evidence,
        "Warnings (not the cause)" if diagnosis.line else "Warnings": diagnosis.warnings,
        "Advice": textwrap.wrap(diagnosis.advice, 90),
    }
    parts = ["\n  ".join((f"{title}:", *lines)) for title, lines in sections.items() if lines]
    return "\n\n".join((f"{diagnosis.kind} ({where})", *parts))
