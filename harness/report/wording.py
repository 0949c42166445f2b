"""The sentences that every form of report shares, so that they all say the same."""

from collections import Counter
from collections.abc import Iterable

from harness.core.build import Place
from harness.core.case import Case
from harness.core.compiled import HOST, OWN
from harness.core.device import DeviceFacts
from harness.core.figures import plural
from harness.core.record import Record
from harness.core.result import Outcome, Result, Status
from harness.core.run import Verdict

VERDICT_WORDS = {Verdict.PASS: "Pass", Verdict.FAIL: "Fail", Verdict.ERROR: "No verdict"}

PRECISION_WORDS = {
    "fp32": "float32",
    "int8-weights": "INT8 weights",
    "int16-weights": "INT16 weights",
    "int8": "full INT8",
}

CACHE_ORIGINS = {OWN: "the device itself", HOST: "the host"}

STATUS_WORDS = {
    Status.FAIL: "failed",
    Status.ERROR: "lab fault",
    Status.XPASS: "passed unexpectedly",
    Status.PASS: "passed",
    Status.XFAIL: "failed as expected",
    Status.SKIP: "skipped",
}  # in the order of their claim on a reader

OUTCOME_WORDS = {
    Outcome.WRONG: "answered wrongly",
    Outcome.CRASHED: "crashed or hung",
    Outcome.REFUSED: "refused cleanly",
    Outcome.FELL_BACK: "fell back",
    Outcome.DEGRADED: "leaked or slowed",
    Outcome.WARNING: "works with a warning",
    Outcome.WORKS: "works",
    Outcome.NOT_APPLICABLE: "not applicable",
    Outcome.NOT_RUN: "not run",
}  # worst first


def build_spec(result: Result) -> str:
    return result.build.spec if result.build else result.case.build


def converter_spec(result: Result) -> str:
    if result.converter:
        return result.converter.spec
    return result.case.converter or build_spec(result)


def device_label(result: Result) -> str:
    """The device's name for plain text, where no badge can mark an emulated one."""
    return result.case.device + (" (emulated)" if result.emulated else "")


def case_title(result: Result) -> str:
    """The scenario, and whatever else tells the case from others on its device, model and build."""
    case = result.case
    title = case.id.removeprefix(f"{case.device}/{case.model.name}/{case.build}/")
    scenario, *options = title.split(",")
    return f"{scenario} ({', '.join(options)})" if options else scenario


def variant(case: Case) -> str:
    """How a case's model is converted and run: `INT8 weights, 2 threads`."""
    parts = (
        case.export,
        PRECISION_WORDS[case.precision],
        " ".join(case.flags),
        case.place != "cpu" and case.place,
        case.cache and f"cache from {cache_origin(case)}",
        case.threads != 1 and f"{case.threads} threads",
        *(f"{name}={'x'.join(map(str, shape))}" for name, shape in case.shapes.items()),
        case.scenario.name not in ("once", "cached") and case.scenario.name,
    )
    return ", ".join(part for part in parts if part)


def cache_origin(case: Case) -> str:
    origin = case.cache.origin if case.cache else ""
    return CACHE_ORIGINS.get(origin, origin)


def place_ran(result: Result) -> Place | None:
    """In the words of the request: `opencl`, if that was asked for and any of its kernels ran."""
    ran, asked = result.place_ran, result.case.place
    elsewhere = result.fell_back or result.outcome == Outcome.FELL_BACK or ran == Place.CPU
    return ran if elsewhere or not ran else asked


def gpus(facts: DeviceFacts | None) -> str | None:
    """None where they are not known."""
    if facts is None or facts.gpus is None:
        return None
    return "; ".join(map(str, facts.gpus)) or "no OpenCL driver"


def cell_label(result: Result) -> str:
    case = result.case
    builds = f"{case.converter or case.build} \N{RIGHTWARDS ARROW} {case.build}"
    return f"{case.model.name} on {device_label(result)}, {variant(case)}: {builds}"


def cause(result: Result) -> str:
    """One line on why a case did not simply pass; empty if it did."""
    if result.findings:
        return f"{result.findings[0].kind}: {first_line(result.findings[0].message)}"
    return first_line(result.reason)


def golden_error(result: Result) -> float | None:
    """The largest error. A quantised case is held to its own quiet run, so look past that."""
    return result.accuracy.max_error if result.accuracy else result.metrics.max_error


def telling_logs(result: Result) -> list[str]:
    """The case's files, without the answers to its samples, which the readings show."""
    return [log for log in result.logs if not log.rpartition("/")[2].startswith("sample-")]


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def listed(names: Iterable[str], most: int = 4, conjunction: str = "and") -> str:
    """`a, b and c`, each name once."""
    unique = list(dict.fromkeys(names))
    if len(unique) > most:
        unique[most - 1 :] = [f"{len(unique) - most + 1} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(unique[:-1]), *unique[-1:])))


def versions(specs: Iterable[str]) -> list[str]:
    """`rt@1`, `rt@2` as `rt@1`, `2`: a runtime is named once in a row of its versions."""
    short, last = [], None
    for spec in dict.fromkeys(specs):
        runtime, _, version = spec.partition("@")
        short.append(version if version and runtime == last else spec)
        last = runtime
    return short


def tally(counts: Counter[Status]) -> str:
    """`2 failed, 5 passed, 1 skipped`."""
    return ", ".join(
        plural(counts[status], words) if status is Status.ERROR else f"{counts[status]:,} {words}"
        for status, words in STATUS_WORDS.items()
        if counts[status]
    )


def reason(record: Record) -> str:
    """Why the run has its verdict, in a sentence or two."""
    results = record.results
    noun = "cell" if record.run.kind == "matrix" else "case"
    cases = plural(len(results), noun)
    if failed := [result for result in results if result.status is Status.FAIL]:
        kinds = Counter(finding.kind for result in failed for finding in result.findings)
        named = listed(kind for kind, _ in kinds.most_common())
        where = listed(map(device_label, failed))
        return f"{len(failed):,} of {cases} failed on {where}{named and ': '}{named}."
    if record.run.interrupted:
        return f"The run was interrupted, with {cases} recorded, so there is no verdict."
    if record.run.ended is None:
        return f"The run was killed or is still going, with {cases} recorded: no verdict."
    if faults := [result for result in results if result.status is Status.ERROR]:
        where = listed(map(device_label, faults))
        return f"The lab failed in {len(faults):,} of {cases}, on {where}, so there is no verdict."
    counts = Counter(result.status for result in results)
    if counts[Status.SKIP] == len(results):
        return f"Nothing could run, so there is no verdict. {listed(map(cause, results))}".strip()
    if counts[Status.PASS] == len(results):
        subject = {1: f"The {noun}", 2: f"Both {noun}s"}.get(len(results), f"All {cases}")
        opening = f"{subject} passed."
    else:
        opening = f"{tally(counts)}."
    if unrun := [result for result in results if result.outcome is Outcome.NOT_RUN]:
        return f"{opening} {plural(len(unrun), noun)} did not run: {cause(unrun[0])}."
    return f"{opening} {_checking(results)}".strip()


def _checking(results: Iterable[Result]) -> str:
    passed = [result.metrics for result in results if result.status in (Status.PASS, Status.XPASS)]
    inferences = sum(metrics.inferences for metrics in passed)
    checked = sum(metrics.checked for metrics in passed)
    if not inferences:
        return ""
    if not checked:
        return "Outputs were not checked."
    if checked < inferences:
        return f"Only {checked:,} of {inferences:,} inferences were checked."
    return f"Every output of {plural(inferences, 'inference')} was checked."
