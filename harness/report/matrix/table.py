"""`matrix.csv`: a row for each cell."""

import csv
import io
from collections.abc import Sequence

from harness.core.details import Change, Past
from harness.core.result import Result
from harness.report import wording
from harness.report.text import spreadsheet


def table(results: Sequence[Result], past: Past) -> str:
    changes = {change.case: change for change in past.changes}
    rows = [_row(result, changes.get(result.case.id)) for result in results]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows(rows[:1])  # a dict's keys are the header
    writer.writerows(
        [spreadsheet(value) if isinstance(value, str) else value for value in row.values()]
        for row in rows
    )
    return text.getvalue()


def _row(result: Result, change: Change | None) -> dict[str, object]:
    case, metrics = result.case, result.metrics
    return {
        "id": case.id,
        "model": case.model.name,
        "export": result.source.export if result.source else case.export,
        "converter": wording.converter_spec(result),
        "precision": wording.precision(result),
        "flags": " ".join(case.flags),
        "runtime": wording.build_spec(result),
        "place": case.place,
        "threads": case.threads,
        "device": case.device,
        "emulated": str(result.emulated).lower(),
        "status": result.status,
        "outcome": result.outcome,
        "failed_stage": result.failed_stage,
        "change": change and change.kind,
        "findings": " ".join(finding.kind for finding in result.findings),
        "cause": wording.cause(result),
        "warnings": "; ".join(result.warnings),
        "inferences": metrics.inferences,
        "checked": metrics.checked,
        "max_error": wording.golden_error(result),
        "accuracy": result.accuracy and result.accuracy.score,
        "p50_ms": metrics.latency and metrics.latency.p50,
        "target": result.artifact and result.artifact.target,
        "artifact_bytes": result.artifact and result.artifact.size,
        "place_ran": wording.place_ran(result),
        "cache": case.cache and case.cache.origin,
        "golden": result.golden_kind,
        "judged_as": result.arithmetic,
        "inconclusive": " ".join(result.inconclusive),
    }
