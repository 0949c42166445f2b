"""How a command that ran cases ends: a short table, the report's path, and the exit code."""

from collections.abc import Sequence
from typing import NoReturn

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness.core.figures import number
from harness.core.finding import Finding
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.report.text import printable
from harness.report.wording import reason

_ROWS = 30
_WARNINGS = 5
_EVIDENCE_LINES = 3
_STYLES = {"pass": "green", "fail": "bold red", "error": "bold yellow", "skip": "dim"}


def conclude(
    record: Record, *, as_json: bool, notes: Sequence[str] = (), table: bool = True
) -> NoReturn:
    """With `as_json`, the summary is alone on standard output and the rest goes to stderr."""
    screen = Console(stderr=as_json, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 200
    shown: Sequence[Result] = record.results if table else ()
    if len(shown) > _ROWS:
        shown = [r for r in shown if r.status in (Status.FAIL, Status.ERROR, Status.XPASS)][:_ROWS]
    if shown:
        screen.print(_table(shown))
    for line in (*_explanations(shown)[:_ROWS], *notes, *record.run.conclusions):
        screen.print(printable(line), soft_wrap=True)
    verdict = Text(record.verdict.upper(), _STYLES[record.verdict])
    screen.print(verdict + f": {printable(reason(record))}", soft_wrap=True)
    screen.print(f"Report: {record.run.folder / 'index.html'}", soft_wrap=True)
    if as_json:
        typer.echo((record.run.folder / "summary.json").read_bytes(), nl=False)
    raise typer.Exit(record.verdict.exit_code)


def _table(results: Sequence[Result]) -> Table:
    figures = [Column(name, justify="right") for name in ("checked", "p50 ms", "p99 ms")]
    table = Table(Column("case", overflow="fold"), "status", *figures, "", box=box.SIMPLE_HEAD)
    for result in results:
        metrics, latency = result.metrics, result.metrics.latency
        table.add_row(
            result.case.id + (" (emulated)" if result.emulated else ""),
            Text(result.status, _STYLES.get(result.status, "")),
            f"{metrics.checked:,}/{metrics.inferences:,}" if metrics.inferences else "",
            number(latency.p50) if latency else "",
            number(latency.p99) if latency else "",
            ", ".join(dict.fromkeys(finding.kind for finding in result.findings)),
        )
    return table


def _explanations(results: Sequence[Result]) -> list[str]:
    """The first finding of each kind on each device; each reason for a skip and warning, once."""
    findings: dict[tuple[str, str], str] = {}
    for result in results:
        if result.status in (Status.FAIL, Status.ERROR):
            for finding in result.findings:
                findings.setdefault((result.case.device, finding.kind), _in_words(finding))
    skips = (f"skipped: {each.reason}" for each in results if each.status == Status.SKIP)
    warnings = (f"warning: {text}" for each in results for text in each.warnings)
    return [*findings.values(), *dict.fromkeys(skips), *[*dict.fromkeys(warnings)][:_WARNINGS]]


def _in_words(finding: Finding) -> str:
    lines = finding.evidence[-_EVIDENCE_LINES:]
    repeats = all(line in finding.message for line in lines)
    quoted = [] if repeats else [f"| {line:.300}" for line in lines]
    return "\n  ".join(
        filter(None, (f"{finding.kind}: {finding.message}", *quoted, finding.advice))
    )
