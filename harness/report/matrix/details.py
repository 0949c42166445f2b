"""What a cell opens to. The page carries this as JSON, and lays out one cell at a time."""

from collections.abc import Iterator

from harness.analysis.matrix.changes import UNTESTED
from harness.core import figures
from harness.core.build import Place
from harness.core.details import Change
from harness.core.result import Result, Stage
from harness.core.run import Run
from harness.report import commands, wording
from harness.report.links import Links
from harness.report.matrix.story import transition
from harness.report.pages import render
from harness.report.text import printable

_EVIDENCE_LINES = 30


def details(run: Run, result: Result, change: Change | None, links: Links) -> dict[str, object]:
    exhibits = result.exhibits
    is_shown = result.findings and (exhibits.timeline or exhibits.wrong_answer)
    return {
        "title": printable(wording.cell_label(result)),
        "status": result.status,
        "verdict": f"{wording.OUTCOME_WORDS[result.outcome]} \N{MIDDLE DOT} "
        + wording.STATUS_WORDS[result.status],
        "stages": _stages(result),
        "findings": [list(map(printable, each)) for each in _findings(result, change)],
        "facts": [[name, printable(value)] for name, value in _facts(result) if value],
        "exhibits": render("exhibits.html", links, exhibits=exhibits) if is_shown else "",
        "files": wording.case_files(result, links),
        "command": printable(commands.repeat(run, result)),
        "page": links.case(run.id, result.case.id),
    }


def _stages(result: Result) -> list[tuple[str, str]]:
    """Each stage, and whether it passed, failed or was never reached."""
    stressed = result.case.scenario.duration or result.failed_stage is Stage.STRESS
    stages = [stage for stage in Stage if stressed or stage is not Stage.STRESS]
    if result.failed_stage:
        reached = stages.index(result.failed_stage)
    elif result.outcome in UNTESTED:
        reached = bool(result.source) + bool(result.artifact)
    else:
        reached = len(stages)
    states = dict.fromkeys(stages, "quiet") | dict.fromkeys(stages[:reached], "good")
    if not result.metrics.checked:
        states[Stage.COMPARE] = "quiet"
    if result.failed_stage:
        states[result.failed_stage] = "bad"
    return list(states.items())


def _findings(result: Result, change: Change | None) -> Iterator[tuple[str, ...]]:
    """A tone, a kind, a message, log lines and advice."""
    if change:
        then = "; ".join((f"since run {change.since}", *change.also))
        yield "warn", change.kind, transition(change, result), "", then
    for found in result.findings:
        evidence = "\n".join(found.evidence[:_EVIDENCE_LINES])
        yield result.status, found.kind, found.message, evidence, found.advice
    if result.outcome in UNTESTED:
        if not result.findings:
            yield "quiet", result.outcome, result.reason
    elif result.case.expect:
        yield "quiet", "expected to fail", result.case.expect.reason
    for warning in result.warnings:
        yield "warn", "warning", warning


def _facts(result: Result) -> Iterator[tuple[str, str | None]]:
    metrics, artifact = result.metrics, result.artifact
    if metrics.inferences:
        checked = f"{metrics.checked:,} checked, {metrics.wrong:,} wrong"
        yield (
            "Inferences",
            f"{metrics.inferences:,}: {checked if metrics.checked else 'not checked'}",
        )
    if result.case.place != Place.CPU:
        yield "Ran on", result.place_ran
        yield "GPU", wording.gpus(result.facts)
    yield "Cache", result.cache_state
    for note in result.notes:
        yield "Note", note
    yield "Golden", wording.golden(result)
    yield "Judged as", wording.judged_as(result)
    yield "Inconclusive", ", ".join(result.inconclusive)
    yield "Labelled samples", result.labelled.headline if result.labelled else None
    if (error := wording.golden_error(result)) is not None:
        yield "Largest error", figures.number(error)
    if accuracy := result.accuracy:
        yield accuracy.measure.capitalize(), f"{accuracy.score:.1%}, needs {accuracy.required:.1%}"
    for reading in (each for each in result.readings if each.got != each.expected):
        yield "Misread", f'"{reading.expected}" as "{reading.got}"'
    if metrics.latency:
        yield "Median latency", f"{figures.number(metrics.latency.p50)} ms"
    yield "Export", result.source.export if result.source else None
    for name, build in (("Converter", result.converter), ("Runtime", result.build)):
        yield name, f"{build.spec}, {build.sha256[:12]}" if build else None
    if artifact:
        yield "Artifact", f"{figures.size(artifact.size)}, {artifact.sha256[:12]}"
        yield "Precision", wording.precision_words(result)
        yield "Target", artifact.target
    if result.attempts > 1:
        yield "Attempts", str(result.attempts)
