"""Where in a log each rule applies."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.analysis.diagnosis.lines import is_below_error, is_logcat, passages, split_prefixes
from harness.analysis.diagnosis.rulebook import LogRule, Patterns, Rulebook, Strength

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
    prefixes, messages = split_prefixes(lines)
    alone, wrapped = book.lines_by_pattern(messages), defaultdict(list)
    for passage in passages(lines, prefixes, messages):
        for pattern, span in _wrapped_matches(messages, passage, book):
            wrapped[pattern].append(span)

    def spans_of(patterns: Sequence[str], tag: Patterns = ()) -> list[Span]:
        def is_tagged(index: int) -> bool:
            return not tag or book.has_tag(tag, prefixes[index])

        found = {Span(at, at) for it in patterns for at in filter(is_tagged, alone[it])}
        return sorted(found.union(s for it in patterns for s in wrapped[it] if is_tagged(s.first)))

    hits = [
        Hit(span, rule, _role(rule, lines[span.first]))
        for rule in book.rules
        if (matches := spans_of(rule.match, rule.tag))
        for span in _applications(rule, matches, spans_of(rule.after), spans_of(rule.unless))
    ]
    hidden = {index for hit in hits if hit.role == Strength.HARMLESS for index in hit.span.indexes}
    return [
        hit for hit in hits if hit.role == Strength.WARNING or hidden.isdisjoint(hit.span.indexes)
    ]


def _role(rule: LogRule, line: str) -> Strength:
    role = rule.role_in_logcat if rule.role_in_logcat and is_logcat(line) else rule.role
    return Strength.WARNING if role == Strength.COMPLAINT and is_below_error(line) else role


def _wrapped_matches(
    messages: Sequence[str], passage: range, book: Rulebook
) -> Iterator[tuple[str, Span]]:
    """Each pattern that no one message matches, with the fewest of them that it needs."""

    def across(first: int, last: int) -> set[str]:
        # An editor wraps between words, a terminal inside them.
        part = messages[first : last + 1]
        return set(book.lines_by_pattern([" ".join(part), "".join(part)]))

    whole = set(book.lines_by_pattern(messages[passage.start : passage.stop]))
    for pattern in across(passage[0], passage[-1]) - whole:
        last = next(end for end in passage if pattern in across(passage[0], end))
        first = next(it for it in range(last, passage[0] - 1, -1) if pattern in across(it, last))
        yield pattern, Span(first, last)


def _applications(
    rule: LogRule, matches: Sequence[Span], after: Sequence[Span], unless: Sequence[Span]
) -> Iterator[Span]:
    contexts = [span.first for span in after]
    vetoes = sorted(index for span in unless for index in span.indexes)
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
