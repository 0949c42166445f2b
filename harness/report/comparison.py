"""Two runs side by side, in words and for programs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from harness.analysis.side_by_side import Contrast, Pair, Shift, differences, pairs
from harness.core.digest import digest_of
from harness.core.figures import moment, number, plural
from harness.core.record import Details, Record
from harness.core.result import Result, Status
from harness.core.signoff import Signoff
from harness.report import headline, wording
from harness.report.cases import as_shown
from harness.report.signoff import story
from harness.report.summary import SCHEMA
from harness.report.text import columns, one_line

SHIFT_WORDS = {
    Shift.BROKE: "broke",
    Shift.FAILING: "failing, and not seen to work in A",
    Shift.DROPPED: "tested only in A",
    Shift.SLOWER: "slower",
    Shift.MENDED: "mended",
    Shift.FASTER: "faster",
    Shift.ADDED: "tested only in B",
    Shift.SAME: "unchanged",
    Shift.NEITHER: "tested in neither",
}
QUIET = (Shift.SAME, Shift.NEITHER)
ON_SPEED = (
    "Only a difference of 30% or more, on a real device, counts as slower or faster; twice the "
    "time, where nothing else differed. Confirm one with harness bench."
)

_MOST_ROWS = 30


@dataclass(frozen=True)
class Comparison:
    before: Record  # A
    after: Record  # B
    pairs: list[Pair]
    differences: list[Contrast]

    @classmethod
    def of(cls, before: Record, after: Record) -> Self:
        before, after = as_shown(before), as_shown(after)
        found = pairs(before.results, after.results)
        gates = _of_signoffs(before.details, after.details)
        return cls(before, after, found, list(dict.fromkeys((*gates, *differences(found)))))

    @property
    def groups(self) -> dict[Shift, list[Pair]]:
        groups: dict[Shift, list[Pair]] = {}
        for pair in self.pairs:
            groups.setdefault(pair.shift, []).append(pair)
        return groups

    @property
    def has_pairs(self) -> bool:
        return any(pair.before and pair.after for pair in self.pairs)

    @property
    def sentence(self) -> str:
        if not self.has_pairs:
            both = all(isinstance(it.details, Signoff) for it in (self.before, self.after))
            return f"The {'sign-offs ran' if both else 'runs have'} no case in common."
        counts = Counter(pair.shift for pair in self.pairs)
        told = "; ".join(f"{count:,} {SHIFT_WORDS[shift]}" for shift, count in counts.items())
        return f"Of {plural(len(self.pairs), 'case')} in either run: {told}."


def state(result: Result | None) -> str:
    """What a case did, in a few words."""
    if result is None:
        return "not in the run"
    expected = ", as expected" if result.status is Status.XFAIL else ""
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in result.findings))
    return f"{wording.OUTCOME_WORDS[result.outcome]}{expected}{kinds and f' ({kinds})'}"


def times(pair: Pair) -> str:
    """Both medians, and their ratio."""
    old, new = (it and it.metrics.latency for it in (pair.before, pair.after))
    if not (old and new and pair.ratio):
        return ""
    ratio = f"{pair.ratio:.2f}\N{MULTIPLICATION SIGN} the time"
    return f"{number(old.p50)} \N{RIGHTWARDS ARROW} {number(new.p50)} ms, {ratio}"


def lines(comparison: Comparison) -> list[str]:
    """For a terminal."""
    return [one_line(line) for line in _lines(comparison)]


def fields(comparison: Comparison) -> dict[str, Any]:
    """For `--json`."""

    def side(result: Result | None) -> dict[str, Any] | None:
        if result is None:
            return None
        return {
            "id": result.case.id,
            "status": result.status,
            "outcome": result.outcome,
            "findings": [finding.kind for finding in result.findings],
            "p50_ms": result.metrics.latency and result.metrics.latency.p50,
        }

    return {
        "schema": SCHEMA,
        "a": comparison.before.run.id,
        "b": comparison.after.run.id,
        "cases": [
            {"change": it.shift, "a": side(it.before), "b": side(it.after), "ratio": it.ratio}
            for it in comparison.pairs
        ],
        "differences": [{"what": w, "a": a, "b": b} for w, a, b in comparison.differences],
    }


def _of_signoffs(before: Details | None, after: Details | None) -> Iterator[Contrast]:
    """A sign-off may run nothing, so two are compared by what they judged and decided."""
    if isinstance(before, Signoff) and isinstance(after, Signoff):
        old, new = _judged(before), _judged(after)
        for what in old | new:
            if old.get(what) != new.get(what):
                yield Contrast(what, old.get(what, "not checked"), new.get(what, "not checked"))


def _judged(signoff: Signoff) -> dict[str, str]:
    states = defaultdict(list)
    for check in signoff.checks:
        states[f"Gate {check.gate} for {story.subject(check)}"].append(story.state(check))
    return {
        "Build": f"{signoff.build.spec}, {signoff.build.sha256[:12]}",
        "Policy": f"{signoff.policy_name}, {digest_of(signoff.policy)[:12]}",
        **{gate: wording.listed(sorted(each)) for gate, each in states.items()},
    }


def _lines(comparison: Comparison) -> Iterator[str]:
    for letter, record in (("A", comparison.before), ("B", comparison.after)):
        run = record.run
        yield f"{letter}: {run.id} of {moment(run.started)}: {headline.word(run, record.verdict)}"
    for shift, found in comparison.groups.items():
        if shift not in QUIET:
            yield from ("", f"{len(found):,} {SHIFT_WORDS[shift]}")
            yield from _table([_row(pair) for pair in found])
    if comparison.differences:
        yield from ("", "What differed")
        arrow = "\N{RIGHTWARDS ARROW}"
        yield from _table([(w, f"{a} {arrow} {b}") for w, a, b in comparison.differences])
    elif comparison.has_pairs:
        yield from ("", "Builds, models, devices and scenarios were the same.")
    yield from ("", comparison.sentence)
    if comparison.groups.keys() & {Shift.SLOWER, Shift.FASTER}:
        yield ON_SPEED


def _row(pair: Pair) -> tuple[str, str]:
    name = pair.result.case.id + (" (emulated)" if pair.result.emulated else "")
    if pair.shift in (Shift.SLOWER, Shift.FASTER):
        return name, times(pair)
    return name, f"{state(pair.before)} \N{RIGHTWARDS ARROW} {state(pair.after)}"


def _table(rows: list[tuple[str, str]]) -> Iterator[str]:
    yield from (f"  {line}" for line in columns(rows[:_MOST_ROWS]))
    if len(rows) > _MOST_ROWS:
        yield f"  and {len(rows) - _MOST_ROWS:,} more, which --json lists"
