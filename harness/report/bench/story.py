"""A benchmark's ratios in words."""

from collections.abc import Sequence

from harness.analysis.statistics.speed import CONFIDENCE, Ratio
from harness.analysis.statistics.starts import Contender
from harness.core.details import OperatorTime, Profiles
from harness.core.figures import number, plural
from harness.core.record import Record
from harness.report import wording

TIMES = "\N{MULTIPLICATION SIGN}"


def names(entries: Sequence[Contender]) -> list[str]:
    """What differs among the entries; the build, if nothing does."""
    settings = [_settings(entry) for entry in entries]
    varied = [column for column in zip(*settings, strict=True) if len(set(column)) > 1]
    found: list[str] = []
    for entry, *own in zip(entries, *varied, strict=True):
        name = ", ".join(filter(None, own)) or wording.build_spec(entry.result)
        while name in found:
            name += " again"
        found.append(name)
    return found


def shared(entries: Sequence[Contender]) -> str:
    """The settings that all the entries have, which their names leave out."""
    columns = zip(*map(_settings, entries), strict=True)
    return ", ".join(column[0] for column in columns if column[0] and len(set(column)) == 1)


def _settings(entry: Contender) -> tuple[str, ...]:
    case = entry.result.case
    mode = case.scenario.options.get("power_mode")
    return (
        wording.build_spec(entry.result),
        f"on {wording.device_label(entry.result)}",
        wording.precision_words(entry.result),
        " ".join("x".join(map(str, shape[-2:])) for shape in case.shapes.values()),
        plural(case.threads, "thread"),
        f"mode {mode}" if mode else "",
    )


def operators(record: Record, entry: Contender) -> Sequence[OperatorTime]:
    profiles = record.details if isinstance(record.details, Profiles) else Profiles()
    return profiles.operators.get(entry.result.case.id, ())


def interval(ratio: Ratio) -> str:
    return f"{ratio.low:.3f} to {ratio.high:.3f}"


def finding(ratio: Ratio) -> str:
    return {"less": "faster", "more": "slower", None: "no difference shown"}[ratio.shows]


def sentences(entries: Sequence[Contender]) -> list[str]:
    """One for each comparison; or each entry's median, where there is none to make."""
    named = names(entries)
    told = []
    for name, entry in zip(named, entries, strict=True):
        if entry.reference is None or not (ratio := entry.ratios["latency"]):
            continue
        other = named[entry.reference]
        link = f"takes {ratio.value:.2f}{TIMES} the time of" if ratio.shows else "against"
        bounds = f"{CONFIDENCE:.0%} interval {interval(ratio)}"
        told.append(f"{name} {link} {other}: {finding(ratio)} ({bounds}).")
    return told or [
        f"{name} takes {number(entry.medians['latency'])} ms, as the median of its process starts."
        for name, entry in zip(named, entries, strict=True)
        if entry.medians["latency"]
    ]
