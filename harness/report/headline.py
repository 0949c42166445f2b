"""A run's verdict in words: what it is, why, and what a pass rests on."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from harness.core.details import Lapse, Past
from harness.core.figures import plural
from harness.core.record import Record
from harness.core.result import Outcome, Result, Status
from harness.core.run import Run, Verdict
from harness.core.signoff import Decision, Signoff
from harness.core.workload import GoldenKind
from harness.report.signoff import story as signoff_story
from harness.report.wording import cause, device_label, listed, sentence, tally

_WORDS = {Verdict.PASS: "Pass", Verdict.FAIL: "Fail", Verdict.ERROR: "No verdict"}
_DECISIONS = {
    Decision.GO.verdict: "Go",
    Decision.NO_GO.verdict: "No-go",
    Decision.NOT_ENOUGH_EVIDENCE.verdict: "Not enough evidence",
}
_PASSED = (Status.PASS, Status.XPASS)
_MOST_SKIP_REASONS = 3


class Caveat(NamedTuple):
    """Something that makes a pass worth less than it seems."""

    label: str  # a few words, beside the verdict
    text: str
    advice: str


def word(run: Run, verdict: Verdict) -> str:
    """`Pass`, or for a finished sign-off `Go`."""
    return (_DECISIONS if run.kind == "signoff" and run.ruling else _WORDS)[verdict]


def noun(run: Run) -> str:
    return "cell" if run.kind == "matrix" else "case"


def reason(record: Record) -> str:
    """Why the run has its verdict, and what a pass rests on."""
    run, results = record.run, record.results
    if isinstance(record.details, Signoff):
        return signoff_story.reason(record.details)
    if run.kind == "signoff" and run.ruling and run.conclusions:
        return run.conclusions[0]  # all that a release without details kept of its decision
    lapses = record.details.lapses if isinstance(record.details, Past) else ()
    sentences = [*_what_went_wrong(run, results), *map(lapse_in_words, lapses)]
    if not sentences:
        sentences = [_what_passed(run, results), *(it.text for it in caveats(record))]
    return " ".join(sentences)


def caveats(record: Record) -> list[Caveat]:
    """Of a run that passed. A sign-off's gates weigh these things themselves."""
    if record.verdict is not Verdict.PASS or record.run.kind == "signoff":
        return []
    return caveats_of(record.results, noun(record.run))


def caveats_of(results: Sequence[Result], noun: str = "case") -> list[Caveat]:
    passed = [result for result in results if result.status in _PASSED]

    def among(some: Sequence[Result]) -> str:
        return f"the {noun}" if len(results) == 1 else f"{len(some):,} of {len(results):,} {noun}s"

    found = []
    if alone := [result for result in passed if result.golden_kind is GoldenKind.SELF]:
        found.append(
            Caveat(
                "against itself only",
                f"In {among(alone)} the golden is the runtime's own answer (self), so an answer "
                "that is always wrong would pass.",
                f"For an independent golden, give {listed(it.case.model.name for it in alone)} "
                "its source model, goldens or labelled samples in the catalog.",
            )
        )
    if blind := [result for result in passed if result.golden_kind is GoldenKind.NONE]:
        found.append(
            Caveat(
                "with no golden",
                f"In {among(blind)} there was no golden, so any answer would pass.",
                "To have answers checked, use a build that gives its outputs to the harness, and "
                "a model that has a source or goldens in the catalog.",
            )
        )
    if unsure := [result for result in passed if result.inconclusive]:
        kinds = listed((kind for result in unsure for kind in result.inconclusive), most=6)
        found.append(
            Caveat(
                "partly inconclusive",
                f"Inconclusive in {among(unsure)}: {kinds}.",
                "An inconclusive detector had too little data. Run for longer, as with --duration "
                "5m; if it stays so, `harness doctor` says what the device does not let it read.",
            )
        )
    return found


def lapse_in_words(lapse: Lapse) -> str:
    return (
        f"Every cell on {lapse.device} was skipped, though {len(lapse.cells):,} ran in run "
        f"{lapse.since} with the same suite. That is no verdict, until they run again or the "
        "suite changes."
    )


def _what_went_wrong(run: Run, results: Sequence[Result]) -> list[str]:
    cases = plural(len(results), noun(run))
    failed = [result for result in results if result.status is Status.FAIL]
    faults = [result for result in results if result.status is Status.ERROR]
    told = []
    if run.interrupted or run.ended is None:
        how = "was interrupted" if run.interrupted else "was killed or is still going"
        so = "" if failed else ", so there is no verdict"
        told.append(f"The run {how}, with {cases} recorded{so}.")
    if failed:
        kinds = Counter(finding.kind for result in failed for finding in result.findings)
        named = listed(kind for kind, _ in kinds.most_common())
        where = listed(map(device_label, failed))
        told.append(f"{len(failed):,} of {cases} failed on {where}{named and ': '}{named}.")
        if expected := sum(result.status is Status.XFAIL for result in results):
            told.append(f"{expected:,} more failed as expected.")
    if faults:
        so = "" if told else ", so there is no verdict"
        where = listed(map(device_label, faults))
        told.append(f"The lab failed in {len(faults):,} of {cases}, on {where}{so}.")
    if not told and all(result.status is Status.SKIP for result in results):
        why = list(dict.fromkeys(filter(None, map(cause, results))))
        told.append("Nothing could run, so there is no verdict.")
        told += [sentence(f"Skipped: {each}") for each in why[:_MOST_SKIP_REASONS]]
        if more := why[_MOST_SKIP_REASONS:]:
            told.append(f"The report has {plural(len(more), 'more reason')}.")
    return told


def _what_passed(run: Run, results: Sequence[Result]) -> str:
    counts, name = Counter(result.status for result in results), noun(run)
    if counts[Status.PASS] == len(results):
        subject = {1: f"The {name}", 2: f"Both {name}s"}.get(len(results))
        told = [f"{subject or 'All ' + plural(len(results), name)} passed."]
    else:
        told = [f"{tally(counts)}."]
    if unrun := [result for result in results if result.outcome is Outcome.NOT_RUN]:
        told.append(sentence(f"{plural(len(unrun), name)} did not run: {cause(unrun[0])}"))
    return " ".join(filter(None, (*told, _checking(results))))


def _checking(results: Sequence[Result]) -> str:
    """Of all the cases, as a page's totals are."""
    inferences = sum(result.metrics.inferences for result in results)
    checked = sum(result.metrics.checked for result in results)
    if not inferences:
        return ""
    if not checked:
        return "Outputs were not checked."
    new = sum(result.metrics.new_shapes for result in results)
    if checked + new < inferences:
        return f"Only {checked:,} of {inferences:,} inferences were checked."
    more = f" Another {new:,} had new shapes, which have no goldens." if new else ""
    return f"Every output of {plural(checked, 'inference')} was checked.{more}"
