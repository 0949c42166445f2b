"""What a command prints of a run as it ends. No text of a user's or a log's starts a line."""

import re
from collections.abc import Iterator, Sequence

from harness.analysis.statistics.starts import entries
from harness.core.details import Past
from harness.core.finding import Finding
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.core.signoff import Signoff
from harness.report import headline, wording
from harness.report.bench import story as bench
from harness.report.cases import as_shown
from harness.report.matrix import story as matrix
from harness.report.signoff import story as signoff
from harness.report.text import one_line

_SEARCHES = ("investigate", "bisect")  # they fail on purpose, and their conclusions say how
_ROWS = 30
_WARNINGS = 5
_EVIDENCE_LINES = 3
_LIKE_A_VERDICT = re.compile(r"\s*(GO|NO-GO|NOT ENOUGH EVIDENCE|PASS|FAIL|ERROR):")


def table_rows(record: Record) -> Sequence[Result]:
    """The cases that are worth a row: all of a few, or those of many that need a reader."""
    if isinstance(record.details, Signoff):
        return ()
    results = as_shown(record).results
    if len(results) <= _ROWS:
        return results
    return [it for it in results if it.status in (Status.FAIL, Status.ERROR, Status.XPASS)][:_ROWS]


def closing_lines(record: Record) -> list[str]:
    """What comes between the table and the verdict."""
    lines = map(one_line, _lines(record))
    return [f"| {line}" if _LIKE_A_VERDICT.match(line) else line for line in lines]


def verdict_line(record: Record) -> tuple[str, str]:
    """`PASS` or `NO-GO`, and the reason that follows it."""
    is_signoff = record.run.kind == "signoff"
    word = headline.word(record.run, record.verdict) if is_signoff else record.verdict
    return word.upper(), one_line(headline.reason(as_shown(record)))


def _lines(record: Record) -> Iterator[str]:
    if isinstance(record.details, Signoff):
        yield from signoff.lines(record.details)
        return
    if record.run.kind not in _SEARCHES:
        yield from _explanations(table_rows(record))
    for result in table_rows(record):
        if result.labelled:
            yield f"accuracy of {result.case.id}: {result.labelled.headline}"
    yield from wording.notices(record.results)
    if isinstance(record.details, Past):
        yield from matrix.digest(record, record.details)
    if record.run.kind == "bench":
        yield from bench.sentences(entries(record.results))
    yield from record.run.conclusions
    yield from (f"advice: {caveat.advice}" for caveat in headline.caveats(as_shown(record)))


def _explanations(results: Sequence[Result]) -> Iterator[str]:
    """The first finding of each kind on each device; each reason for a skip and warning, once."""
    findings: dict[tuple[str, str], Finding] = {}
    for result in results:
        if result.status in (Status.FAIL, Status.ERROR):
            for finding in result.findings:
                findings.setdefault((result.case.device, finding.kind), finding)
    for finding in list(findings.values())[:_ROWS]:
        yield from _in_words(finding)
    yield from dict.fromkeys(f"skipped: {it.reason}" for it in results if it.status is Status.SKIP)
    yield from [*dict.fromkeys(f"warning: {w}" for it in results for w in it.warnings)][:_WARNINGS]


def _in_words(finding: Finding) -> Iterator[str]:
    first, *rest = finding.message.strip().split("\n")
    yield f"{finding.kind}: {first}"
    lines = finding.evidence[-_EVIDENCE_LINES:]
    repeats = all(line in finding.message for line in lines)
    yield from (f"  | {line:.300}" for line in (*rest, *(() if repeats else lines)))
    if finding.advice:
        yield f"  {finding.advice}"
