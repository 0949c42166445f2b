"""`summary.json`: a run for programs. Fields may be added; none is removed or changes meaning."""

import json
from typing import Any

from pydantic_core import to_json

from harness.core.metrics import Latency
from harness.core.record import Record
from harness.core.result import Result
from harness.report.wording import build_spec, converter_spec, place_ran, reason

SCHEMA = 1


def summary(record: Record) -> dict[str, Any]:
    """Every case has every field. What was not measured is null, never zero."""
    run = record.run
    return {
        "schema": SCHEMA,
        "run": run.id,
        "verdict": record.verdict.value,
        "reason": reason(record),
        **run.model_dump(mode="json", exclude={"id", "ruling"}),
        "cases": [case_summary(result) for result in record.results],
    }


def case_summary(result: Result) -> dict[str, Any]:
    case, metrics = result.case, result.metrics
    return {
        "id": case.id,
        "device": case.device,
        "emulated": result.emulated,
        "build": build_spec(result),
        "converter": converter_spec(result),
        "model": case.model.name,
        "export": result.source.export if result.source else case.export,
        "precision": case.precision.value,
        "flags": list(case.flags),
        "threads": case.threads,
        "scenario": case.scenario.name,
        "golden_source": result.golden_source,
        "status": result.status.value,
        "outcome": result.outcome.value,
        "reason": result.reason,
        "failed_stage": result.failed_stage,
        "started": result.started.isoformat(),
        "ended": result.ended.isoformat(),
        "attempts": result.attempts,
        "place": case.place,
        "place_ran": place_ran(result),
        "kernels_ran": result.place_ran,
        "gpus": _plain(result.facts and result.facts.gpus),
        "cache": case.cache and case.cache.origin,
        "cache_state": result.cache_state,
        "warnings": list(result.warnings),
        "inconclusive": list(result.inconclusive),
        "notes": list(result.notes),
        "inferences": metrics.inferences,
        "checked": metrics.checked,
        "wrong": metrics.wrong,
        "loads": metrics.loads,
        "process_starts": metrics.process_starts,
        "overlap": metrics.overlap,
        "latency_ms": _percentiles(metrics.latency),
        "response_ms": _percentiles(metrics.response),
        "sustained_rate": metrics.sustained_rate,
        "load_ms": _percentiles(metrics.load),
        "first_inference_ms": _percentiles(metrics.first_inference),
        "peak_rss_bytes": metrics.peak_rss_bytes,
        "max_error": _plain(metrics.max_error),
        "accuracy": _plain(result.accuracy),
        "readings": [each.model_dump(exclude={"picture"}) for each in result.readings],
        "build_sha256": result.build and result.build.sha256,
        "artifact_sha256": result.artifact and result.artifact.sha256,
        "artifact_bytes": result.artifact and result.artifact.size,
        "target": result.artifact and result.artifact.target,
        "pushed_bytes": result.pushed_bytes,
        "findings": [finding.model_dump(mode="json") for finding in result.findings],
        "logs": list(result.logs),
    }


def _percentiles(latency: Latency | None) -> dict[str, float | None]:
    return {name: getattr(latency, name, None) for name in ("min", "p50", "p90", "p99", "max")}


def _plain(value: object) -> Any:
    """JSON has no NaN or infinity, and a wrong output has both: they become strings."""
    return json.loads(to_json(value, inf_nan_mode="strings"))
