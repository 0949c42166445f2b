"""A matrix's changes and rules in words, the same for the page, the Markdown and the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from harness.analysis.matrix.rules import Rule, rules
from harness.core.details import Change, ChangeKind, Past
from harness.core.figures import moment, plural
from harness.core.record import Record
from harness.core.result import Outcome, Result
from harness.report.wording import OUTCOME_WORDS, PRECISION_WORDS, listed, versions

_MOST_LINES = 8
_CHANGE_WORDS = {
    ChangeKind.BROKEN: ("newly broken", "bad"),
    ChangeKind.DROPPED: ("no longer tested", "warn"),
    ChangeKind.SLOWER: ("slower", "warn"),
    ChangeKind.FIXED: ("fixed", "good"),
}


@dataclass(frozen=True)
class Group:
    """The cells that changed in one way, for one cause."""

    title: str
    tone: str
    detail: str
    context: str  # what else changed
    cells: list[tuple[Change, Result]]


def digest(record: Record, past: Past) -> list[str]:
    """A few lines for the terminal."""
    changed = groups(past, {result.case.id: result for result in record.results})
    names = build_names(record.results)
    return [
        *(sentence(rule, names) for rule in rules(record.results)[:_MOST_LINES]),
        headline(past),
        *(f"  {group.title}. {group.context}" for group in changed[:_MOST_LINES]),
    ]


def headline(past: Past) -> str:
    if past.lapses and not past.changes:
        return f"Still untested: {listed(lapse.device for lapse in past.lapses)}. No other change."
    if past.baseline is None:
        return "No earlier run to compare with; this one is the next one's baseline."
    since = f"run {past.baseline.id} of {moment(past.baseline.started)}"
    if not past.compared:
        return f"No cell ran both here and in {since}."
    counts = Counter(change.kind for change in past.changes)
    told = [
        f"{counts[kind]:,} {words}" for kind, (words, _) in _CHANGE_WORDS.items() if counts[kind]
    ]
    among = f"among {plural(past.compared, 'cell')} since {since}"
    return f"{', '.join(told) or 'Nothing changed'} {among}."


def groups(past: Past, results: Mapping[str, Result]) -> list[Group]:
    gathered = defaultdict(list)
    for change in sorted(past.changes, key=lambda change: list(ChangeKind).index(change.kind)):
        gathered[change.kind, change.cause].append((change, results[change.case]))
    return [_group(cells) for cells in gathered.values()]


def standing(past: Past, results: Sequence[Result]) -> list[Result]:
    """The results that are not newly broken: those are told once, under what changed."""
    new = {change.case for change in past.changes if change.kind is ChangeKind.BROKEN}
    return [result for result in results if result.case.id not in new]


def _group(cells: list[tuple[Change, Result]]) -> Group:
    first, example = cells[0]
    words, tone = _CHANGE_WORDS[first.kind]
    detail = ""
    if first.kind is ChangeKind.BROKEN and example.findings:
        detail = example.findings[0].message
    elif first.kind is ChangeKind.SLOWER:
        detail = "A cell times only a few calls. Confirm with harness bench."
    also = Counter(note for change, _ in cells for note in change.also)
    context = "; ".join(
        note if count == len(cells) else f"{note} ({plural(count, 'cell')})"
        for note, count in also.most_common()
    )
    return Group(
        title=f"{len(cells):,} {words}{first.cause and ': '}{first.cause}",
        tone=tone,
        detail=detail,
        context=f"Meanwhile, {context}." if also else "Builds, model and device are as they were.",
        cells=cells,
    )


def transition(change: Change, result: Result) -> str:
    if change.ratio:
        return f"{change.ratio:.1f}\N{MULTIPLICATION SIGN} the time"
    return f"{OUTCOME_WORDS[change.was]} \N{RIGHTWARDS ARROW} {OUTCOME_WORDS[result.outcome]}"


def build_names(results: Iterable[Result]) -> dict[str, str]:
    """What a suite's name for a build stands for, where it does not say: `old (intree@0.1)`."""
    names = {}
    for result in results:
        case = result.case
        for name, build in ((case.converter, result.converter), (case.build, result.build)):
            if name and build and name != build.spec:
                names[name] = f"{name} ({build.spec})"
    return names


def sentence(rule: Rule, build_names: Mapping[str, str]) -> str:
    def builds(some: Sequence[str]) -> str:
        return listed(versions(build_names.get(name, name) for name in some), len(some), "or")

    def phrase(opening: str, axis: str, closing: str = "") -> str:
        values = rule.only.get(axis, ())
        names = (PRECISION_WORDS[v] if axis == "precision" else v or "none" for v in values)
        return f" {opening} {listed(names, len(values), 'or')}{closing}" if values else ""

    converters = builds(rule.converters)
    export = phrase("in the export", "export")
    options = phrase("with", "precision") + phrase("with the flags", "flags")
    where = phrase("on", "device") + phrase("in the place", "place")
    where += phrase("with", "threads", " threads")
    if rule.claim == "unconvertible":
        models = phrase("convert", "model") or " convert any model tested"
        return f"Converter {converters} cannot{models}{export}{options}{where}."
    runtimes = builds(rule.runtimes)
    verb = "give wrong answers" if rule.outcomes == (Outcome.WRONG,) else "fail"
    claim = {
        "needs": f"need runtime {runtimes}{' or later' if '@' in runtimes else ''}",
        "fails": f"{verb} with runtime {runtimes}",
        "fails-everywhere": f"{verb} with every runtime tested",
    }[rule.claim]
    return (
        f"Files{phrase('of', 'model')}{export} from converter {converters}{options} {claim}{where}."
    )


def support(rule: Rule) -> str:
    """What the rule rests on."""
    outcomes = listed((OUTCOME_WORDS[outcome] for outcome in rule.outcomes), conjunction="or")
    expected = ", as the suite expects" if rule.expected else ""
    return f"{plural(rule.cells, 'cell')} {outcomes} ({listed(rule.kinds)}){expected}."
