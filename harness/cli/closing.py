"""How a command that ran cases ends: a short table, the report's path, and the exit code."""

from collections.abc import Sequence
from typing import NoReturn

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness.core.digest import file_digest
from harness.core.figures import number
from harness.core.record import Record
from harness.core.result import Result
from harness.report.manifest import NAME as MANIFEST
from harness.report.terminal import closing_lines, table_rows, verdict_line
from harness.report.text import one_line
from harness.report.wording import in_brief

_STYLES = {"pass": "green", "fail": "bold red", "error": "bold yellow", "skip": "dim"}


def conclude(record: Record, *, as_json: bool, table: bool = True) -> NoReturn:
    """With `as_json`, the summary is alone on standard output and the rest goes to stderr."""
    screen = Console(stderr=as_json, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 200
    if shown := table_rows(record) if table else ():
        screen.print(_table(shown))
    for line in closing_lines(record):
        screen.print(line, soft_wrap=True)
    word, reason = verdict_line(record)
    screen.print(Text(word, _STYLES[record.verdict]) + f": {reason}", soft_wrap=True)
    screen.print(one_line(f"Report: {record.run.folder / 'index.html'}"), soft_wrap=True)
    if record.run.kind == "signoff":
        digest = file_digest(record.run.folder / MANIFEST)
        screen.print(f"Manifest SHA-256: {digest}", soft_wrap=True)
    if as_json:
        typer.echo((record.run.folder / "summary.json").read_bytes(), nl=False)
    raise typer.Exit(record.verdict.exit_code)


def _table(results: Sequence[Result]) -> Table:
    figures = [Column(name, justify="right") for name in ("checked", "p50 ms", "p99 ms")]
    table = Table(Column("case", overflow="fold"), "status", *figures, "", box=box.SIMPLE_HEAD)
    for result in results:
        metrics, latency = result.metrics, result.metrics.latency
        table.add_row(
            one_line(result.case.id) + (" (emulated)" if result.emulated else ""),
            Text(result.status, _STYLES.get(result.status, "")),
            f"{metrics.checked:,}/{metrics.inferences:,}" if metrics.inferences else "",
            number(latency.p50) if latency else "",
            number(latency.p99) if latency else "",
            one_line(in_brief(result)),
        )
    return table
