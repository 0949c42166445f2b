"""The sentences that every form of report shares, so that they all say the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from harness.core.build import Arithmetic, Build, Capability, Place, Precision
from harness.core.case import Case
from harness.core.compiled import HOST, OWN
from harness.core.device import DeviceFacts
from harness.core.figures import plural
from harness.core.result import Outcome, Result, Status
from harness.core.workload import GoldenKind, Reading
from harness.report.links import Links

PRECISION_WORDS = {
    "fp32": "float32",
    "fp16": "float16",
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

# A sign and a word, so that a grid reads the same without colour.
MARKS = {
    Outcome.WORKS: "\N{CHECK MARK} works",
    Outcome.WARNING: "\N{CHECK MARK} warning",
    Outcome.REFUSED: "\N{CIRCLED DIVISION SLASH} refused",
    Outcome.DEGRADED: "\N{BLACK DOWN-POINTING SMALL TRIANGLE} degraded",
    Outcome.FELL_BACK: "\N{DOWNWARDS ARROW WITH TIP RIGHTWARDS} fell back",
    Outcome.CRASHED: "\N{MULTIPLICATION X} crashed",
    Outcome.WRONG: "\N{NOT EQUAL TO} WRONG",
    Outcome.NOT_APPLICABLE: "n/a",
    Outcome.NOT_RUN: "not run",
}

MEANINGS = {
    Outcome.WORKS: "It loaded, and nothing was found wrong.",
    Outcome.WARNING: "It works, with a warning such as a version mismatch.",
    Outcome.REFUSED: "The converter or the runtime said no, and survived.",
    Outcome.DEGRADED: "Its answers were right, but it leaked or slowed down.",
    Outcome.FELL_BACK: "Its answers were right, but came from another place.",
    Outcome.CRASHED: "The converter or the runtime died, or hung.",
    Outcome.WRONG: "It loaded, and answered wrongly: the worst outcome.",
    Outcome.NOT_APPLICABLE: "The combination cannot exist, so it was skipped.",
    Outcome.NOT_RUN: "The lab failed, time ran out, or the run was stopped.",
}

_ARITHMETIC_WORDS: dict[Arithmetic | None, str] = {
    Arithmetic.FP16: "float16",
    Arithmetic.BF16: "bfloat16",
}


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
    options = ", ".join(f"{key}={value}" for key, value in case.options.items())
    return f"{case.scenario.name} ({options})" if options else case.scenario.name


def variant(case: Case, precision: str) -> str:
    """How a case's model is converted and run: `INT8 weights, 2 threads`."""
    parts = (
        case.export,
        precision,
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
    how = variant(case, precision_words(result))
    return f"{case.model.name} on {device_label(result)}, {how}: {builds}"


def cause(result: Result) -> str:
    """One line on why a case did not simply pass; empty if it did."""
    if result.findings:
        return f"{result.findings[0].kind}: {first_line(result.findings[0].message)}"
    return first_line(result.reason)


def golden_error(result: Result) -> float | None:
    """The largest error. A quantised case is held to its own quiet run, so look past that."""
    return result.accuracy.max_error if result.accuracy else result.metrics.max_error


def golden(result: Result) -> str | None:
    """Where the golden came from, and how independent of the runtime it is."""
    source, kind = result.golden_source, result.golden_kind
    return f"{source} ({kind})" if source and kind else source


def precision(result: Result) -> str:
    """That which was asked of the converter; else the file's own, as a quantised model has."""
    own = result.artifact and result.artifact.precision
    return own if own and result.case.precision == Precision.FP32 else result.case.precision.value


def precision_words(result: Result) -> str:
    return PRECISION_WORDS.get(name := precision(result), name)


def judged_as(result: Result) -> str | None:
    """The arithmetic that the outputs were held to, if it is not float32."""
    return _ARITHMETIC_WORDS.get(result.arithmetic)


def notices(results: Iterable[Result]) -> list[str]:
    """Which places were judged more loosely than float32, and which phones may have slept."""
    places, asleep = defaultdict(list), []
    for result in results:
        if (arithmetic := judged_as(result)) and not result.fell_back:
            places[arithmetic].append(f"{result.case.place} on {result.case.device}")
        if result.facts and result.facts.may_have_slept:
            asleep.append(result.case.device)
    told = [
        f"Judged as {arithmetic}, in which the place computes: {listed(where)}."
        for arithmetic, where in places.items()
    ]
    if asleep:
        told.append(
            f"On {listed(asleep)} the screen was not always seen to stay on, so some times may be "
            "those of a sleeping phone."
        )
    return told


def in_brief(result: Result) -> str:
    """A few words beside a case's status: its findings, or what its pass rests on."""
    if result.findings:
        return ", ".join(dict.fromkeys(finding.kind for finding in result.findings))
    words = (
        result.golden_kind is GoldenKind.SELF and "against itself only",
        result.inconclusive and "partly inconclusive",
        result.warnings and plural(len(result.warnings), "warning"),
    )
    return ", ".join(str(each) for each in words if each)


def has_changed(reading: Reading) -> bool:
    """Whether the device read a labelled sample otherwise than the golden."""
    return reading.golden not in (None, reading.got)


def sheet_note(result: Result) -> str:
    """Which of a labelled set's samples are shown."""
    if not result.labelled:
        return ""
    shown, changed = len(result.readings), sum(map(has_changed, result.readings))
    return (
        f"{shown:,} of {plural(result.labelled.samples, 'labelled sample')} are shown, with "
        f"{changed:,} of the {result.labelled.changed:,} whose reading changed."
    )


def builds(results: Iterable[Result]) -> dict[Build, set[Capability]]:
    """Each runtime and converter, with what it declared and its worker turned out to lack."""
    found: defaultdict[Build, set[Capability]] = defaultdict(set)
    for result in results:
        if result.build:
            found[result.build].update(result.lacks)
        if result.converter:
            found.setdefault(result.converter, set())
    return found


def case_files(result: Result, links: Links) -> list[tuple[str, str, bool]]:
    """The name and address of each file that a page can offer, and whether it is a plain log.

    The answers to the samples are left out unless they may be the wrong ones.
    """
    here = ((PurePosixPath(log), links.file(log)) for log in result.logs)
    return [
        (str(path).removeprefix(f"{result.case.folder}/"), address, path.suffix == ".log")
        for path, address in here
        if address and (result.outcome is Outcome.WRONG or not path.name.startswith("sample-"))
    ]


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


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


def tally(statuses: Counter[Status] | Iterable[Status]) -> str:
    """`2 failed, 5 passed, 1 skipped`."""
    counts = Counter(statuses)
    return ", ".join(
        plural(counts[status], words) if status is Status.ERROR else f"{counts[status]:,} {words}"
        for status, words in STATUS_WORDS.items()
        if counts[status]
    )
