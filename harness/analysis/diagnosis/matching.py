"""Where in a log each rule applies."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.analysis.diagnosis.lines import is_below_error, is_logcat, passages, split_prefix
from harness.analysis.diagnosis.rulebook import LogRule, Rulebook, Strength

_CONTEXT_LINES = 200  # how far back a rule's `after` looks


class Span(NamedTuple):
    """The indexes of a message's first and last line."""

    first: int
    last: int

    @property
    def indexes(self) -> range:
        return range(self.first, self.last + 1)


class Hit(NamedTuple):
    span: Span
    rule: LogRule
    role: Strength


def find_hits(lines: Sequence[str], book: Rulebook) -> list[Hit]:
    """Every place where a rule applies, in the order of the rules, without harmless lines."""
    spans: dict[str, list[Span]] = defaultdict(list)
    for start, messages in passages(lines):
        for pattern, first, last in _matches(messages, book):
            spans[pattern].append(Span(start + first, start + last))
    hits = [
        Hit(span, rule, _role(rule, lines[span.first]))
        for rule in book.rules
        for span in _applications(rule, spans)
        if not rule.tag or book.has_tag(rule, split_prefix(lines[span.first])[0])
    ]
    hidden = {index for hit in hits if hit.role == Strength.HARMLESS for index in hit.span.indexes}
    return [
        hit for hit in hits if hit.role == Strength.WARNING or hidden.isdisjoint(hit.span.indexes)
    ]


def _role(rule: LogRule, line: str) -> Strength:
    role = rule.role_in_logcat if rule.role_in_logcat and is_logcat(line) else rule.role
    return Strength.WARNING if role == Strength.COMPLAINT and is_below_error(line) else role


def _matches(messages: Sequence[str], book: Rulebook) -> Iterator[tuple[str, int, int]]:
    """Each matching pattern, with the fewest messages of the passage that it needs."""
    whole = set()
    for index, message in enumerate(messages):
        for pattern in book.patterns_in(message):
            whole.add(pattern)
            yield pattern, index, index
    if len(messages) == 1:
        return

    def across(first: int, last: int) -> set[str]:
        # An editor wraps between words, a terminal inside them.
        part = messages[first : last + 1]
        return book.patterns_in(" ".join(part)) | book.patterns_in("".join(part))

    for pattern in across(0, len(messages) - 1) - whole:
        last = next(end for end in range(len(messages)) if pattern in across(0, end))
        first = next(start for start in range(last, -1, -1) if pattern in across(start, last))
        yield pattern, first, last


def _applications(rule: LogRule, spans: dict[str, list[Span]]) -> Iterator[Span]:
    matches = sorted({span for pattern in rule.match for span in spans[pattern]})
    if not matches:
        return
    contexts = sorted(span.first for pattern in rule.after for span in spans[pattern])
    vetoes = sorted(i for pattern in rule.unless for span in spans[pattern] for i in span.indexes)
    for span in matches:
        since = span.first
        if rule.after:
            since = min(since, _latest(contexts, span.last))
            if since < max(0, span.first - _CONTEXT_LINES):
                continue
        if _latest(vetoes, span.last) < since:
            yield span


def _latest(indexes: Sequence[int], limit: int) -> int:
    """The greatest of the sorted indexes that is at most `limit`, or -1."""
    position = bisect_right(indexes, limit)
    return indexes[position - 1] if position else -1
