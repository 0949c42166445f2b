"""From the rules that apply to a log, to the one failure that explains it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from harness.analysis.diagnosis.lines import process_of, split_lines
from harness.analysis.diagnosis.matching import Hit, Span, find_hits
from harness.analysis.diagnosis.rulebook import NO_FAILURE, Rulebook, Strength, load_rulebook
from harness.core.data import Frozen
from harness.core.secrets import redact

_STRENGTH = {role: place for place, role in enumerate(Strength)}
_ENDINGS = (Strength.CRASH, Strength.FAILURE, Strength.COMPLAINT)
_HINT_REACH = 8  # lines between a hint and the failure that it may explain
_MOST_SPANS = 5
_WIDEST_LINE = 600


class Diagnosis(Frozen):
    kind: str  # "none" for no failure, "unknown" for one that no rule names
    evidence: tuple[str, ...] = ()
    advice: str = ""
    warnings: tuple[str, ...] = ()
    line: int | None = None  # of the line that decided, counted from 1


def diagnose(text: str, rulebook: Rulebook | None = None) -> Diagnosis:
    """Name the failure in a log: the strongest match wins, and among equals the earliest."""
    if not text.strip():
        return Diagnosis(kind="none")
    book = rulebook or load_rulebook()
    lines = split_lines(text)
    hits = _without_outlived(find_hits(lines, book))
    endings = sorted(hit.span for hit in hits if hit.role in _ENDINGS)
    failures = [hit for hit in hits if _shows_failure(hit, endings, lines)]
    best = min(failures, key=_rank, default=None)
    kind = best.rule.kind if best else "none"
    context = [h for h in hits if h.role in (Strength.WARNING, Strength.FALLBACK)]
    warnings = _quote(lines, (hit.span for hit in context if hit.rule.kind != kind))
    if best is None:
        advice = next((hit.rule.advice for hit in context if hit.rule.advice), "")
        return Diagnosis(kind=kind, advice=advice, warnings=warnings)
    agreeing = sorted(h.span for h in failures if h.rule.kind == kind and h.span >= best.span)
    ending = endings[bisect_left(endings, best.span) :][:1]
    return Diagnosis(
        kind=kind,
        evidence=_quote(lines, [best.span, *ending, *agreeing]),
        advice=book.advice(best.rule),
        warnings=warnings,
        line=best.span.first + 1,
    )


def _without_outlived(hits: Sequence[Hit]) -> list[Hit]:
    """A complaint that the program outlived is only a warning."""
    last = max((hit.span.first for hit in hits if hit.role == Strength.SUCCESS), default=-1)
    return [
        hit._replace(role=Strength.WARNING)
        if hit.role == Strength.COMPLAINT and hit.span.last < last
        else hit
        for hit in hits
    ]


def _rank(hit: Hit) -> tuple[bool, int, int]:
    return hit.rule.kind == "unknown", _STRENGTH[hit.role], hit.span.first


def _shows_failure(hit: Hit, endings: Sequence[Span], lines: Sequence[str]) -> bool:
    if hit.role != Strength.HINT:
        return hit.role not in NO_FAILURE
    position = bisect_left(endings, (hit.span.first,))
    return any(
        ending.first - hit.span.last <= _HINT_REACH
        and process_of(lines[ending.first]) == process_of(lines[hit.span.first])
        for ending in endings[position : position + _HINT_REACH]
    )


def _quote(lines: Sequence[str], spans: Iterable[Span]) -> tuple[str, ...]:
    """The lines of the first few distinct messages, in the log's order."""
    distinct: dict[str, Span] = {}
    for span in spans:
        distinct.setdefault(lines[span.first], span)
        if len(distinct) == _MOST_SPANS:
            break
    indexes = sorted({index for span in distinct.values() for index in span.indexes})
    return tuple(redact(lines[index]).strip()[:_WIDEST_LINE] for index in indexes)
