"""From the rules that apply to a log, to the one failure that explains it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from harness.analysis.diagnosis.lines import is_below_error, process_of, split_lines
from harness.analysis.diagnosis.matching import Hit, Span, find_hits
from harness.analysis.diagnosis.rulebook import NO_FAILURE, Rulebook, Strength, load_rulebook
from harness.core.data import Frozen
from harness.core.secrets import redact

_STRENGTH = {role: place for place, role in enumerate(Strength)}
_ENDINGS = (Strength.CRASH, Strength.FAILURE, Strength.COMPLAINT)
_REACH = 8  # lines from a hint to the failure that it explains, or from a failure to its retry
_CLUE_REACH = 3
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
        advices = (book.advice(hit.rule) for hit in context if hit.rule.kind != "unknown")
        advice = next(filter(None, advices), "")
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
    """What the program got over, and then did its work, is only a warning."""
    last = max((hit.span.first for hit in hits if hit.role == Strength.SUCCESS), default=-1)
    retries = (hit.span for hit in hits if hit.role == Strength.RETRY and hit.span.last < last)
    given_up = {index for it in retries for index in range(it.first - _REACH, it.last + 1)}

    def outlived(hit: Hit) -> bool:
        if hit.role == Strength.COMPLAINT:
            return hit.span.last < last
        return hit.span.last in given_up and hit.role not in (Strength.CRASH, *NO_FAILURE)

    return [hit._replace(role=Strength.WARNING) if outlived(hit) else hit for hit in hits]


def _rank(hit: Hit) -> tuple[bool, int, int]:
    # Clues tie, so they keep the order of their rules, which go from exact to vague.
    place = 0 if hit.role == Strength.CLUE else hit.span.first
    return hit.rule.kind == "unknown", _STRENGTH[hit.role], place


def _shows_failure(hit: Hit, endings: Sequence[Span], lines: Sequence[str]) -> bool:
    line = lines[hit.span.first]
    if hit.role == Strength.HINT:
        near = _lines_between(hit.span.first, hit.span.last + _REACH, endings, lines)
        return any(process_of(ending) == process_of(line) for ending in near)
    if hit.role == Strength.CLUE:
        first, last = hit.span.first - _CLUE_REACH, hit.span.last + _CLUE_REACH
        return any(
            process_of(line) in (None, process_of(ending))
            and (is_below_error(ending) or not is_below_error(line))
            for ending in _lines_between(first, last, endings, lines)
        )
    return hit.role not in NO_FAILURE


def _lines_between(first: int, last: int, spans: Sequence[Span], lines: Sequence[str]) -> list[str]:
    """The first line of each of the sorted spans that starts from `first` to `last`."""
    within = spans[bisect_left(spans, (first,)) : bisect_left(spans, (last + 1,))]
    return [lines[span.first] for span in within]


def _quote(lines: Sequence[str], spans: Iterable[Span]) -> tuple[str, ...]:
    """The lines of the first few distinct messages, in the log's order."""
    distinct: dict[str, Span] = {}
    for span in spans:
        distinct.setdefault(lines[span.first], span)
        if len(distinct) == _MOST_SPANS:
            break
    indexes = sorted({index for span in distinct.values() for index in span.indexes})
    return tuple(redact(lines[index]).strip()[:_WIDEST_LINE] for index in indexes)
