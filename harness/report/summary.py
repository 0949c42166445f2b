"""`summary.json`: a run for programs. Fields may be added; none is removed or changes meaning."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from harness.analysis.matrix.rules import rules
from harness.analysis.statistics import speed
from harness.analysis.statistics.starts import entries
from harness.core.accuracy import LabelledAccuracy
from harness.core.details import Investigation, Past
from harness.core.metrics import Latency
from harness.core.record import Record
from harness.core.result import Result
from harness.core.run import Run
from harness.core.signoff import Signoff
from harness.report import headline
from harness.report.bench.story import operators
from harness.report.cases import as_shown
from harness.report.manifest import attestation
from harness.report.matrix import story
from harness.report.wording import build_spec, converter_spec, place_ran, precision

SCHEMA = 1

_OF_A_SIGNOFF = {"compared", "checks", "waivers", "not_reused", "not_counted", "retractions"}


def summary(record: Record) -> dict[str, Any]:
    """Plain JSON data. Every case has every field; what was not measured is null, never zero."""
    shown = as_shown(record)
    fields = {
        "schema": SCHEMA,
        "run": record.run.id,
        "verdict": record.verdict,
        "reason": headline.reason(shown),
        "caveats": [caveat._asdict() for caveat in headline.caveats(shown)],
        **run_fields(record.run),
        "cases": [case_summary(result) for result in shown.results],
        **_of_its_kind(record),
    }
    # JSON has no NaN or infinity, and a wrong output has both: they become strings.
    plain: dict[str, Any] = json.loads(to_json(fields, inf_nan_mode="strings"))
    return plain


def run_fields(run: Run) -> dict[str, Any]:
    return run.model_dump(mode="json", exclude={"id", "ruling", "invocation", "suite_digest"})


def _of_its_kind(record: Record) -> dict[str, Any]:
    match details := record.details:
        case Past():
            names = story.build_names(record.results)
            return {
                "baseline": details.baseline and details.baseline.id,
                "changes": details.changes,
                "lapses": details.lapses,
                "rules": [
                    {"text": story.sentence(rule, names), **dict(rule)}
                    for rule in rules(record.results)
                ],
            }
        case Signoff():
            return {
                **dict(attestation(details)),
                "last_release": details.last_release and details.last_release.spec,
                **details.model_dump(mode="json", include=_OF_A_SIGNOFF),
            }
        case Investigation():
            return {"failure": details.failure, "factors": details.experiments}
    if record.run.kind == "bench":
        return {"confidence": speed.CONFIDENCE, "bench": list(_bench(record))}
    return {}


def _bench(record: Record) -> Iterator[dict[str, Any]]:
    found = entries(record.results)
    for entry in found:
        yield {
            "case": entry.result.case.id,
            "reference": None if entry.reference is None else found[entry.reference].result.case.id,
            "starts_ms": list(speed.figures(entry.starts).values()),
            "medians": entry.medians,
            "ratios": {
                name: ratio and {**dict(ratio), "shows": ratio.shows}
                for name, ratio in entry.ratios.items()
            },
            "operators": operators(record, entry),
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
        "precision": precision(result),
        "flags": list(case.flags),
        "threads": case.threads,
        "scenario": case.scenario.name,
        "golden_source": result.golden_source,
        "golden_kind": result.golden_kind,
        "judged_as": result.arithmetic,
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
        "gpus": result.facts and result.facts.gpus,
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
        "max_error": metrics.max_error,
        "accuracy": result.accuracy,
        "labelled": _labelled(result.labelled),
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


def _labelled(accuracy: LabelledAccuracy | None) -> dict[str, Any] | None:
    names = ("measure", "samples", "score", "golden_score", "changed", "required")
    return {name: getattr(accuracy, name) for name in names} if accuracy else None
