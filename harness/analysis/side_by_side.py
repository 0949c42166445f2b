"""Sets the cases of any two runs side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from harness.analysis.matrix.changes import UNTESTED, change
from harness.core.build import Build
from harness.core.data import Choice
from harness.core.details import ChangeKind
from harness.core.digest import digest_of
from harness.core.result import Result, Status

_AXES = ("build", "device", "model")  # in which two runs of the same cases may differ


class Shift(Choice):
    """What became of a case, in the order of its claim on a reader."""

    BROKE = "broke"
    FAILING = "failing"  # in the second run, and it was failing or untested in the first
    DROPPED = "no-longer-tested"
    SLOWER = "slower"
    MENDED = "mended"
    FASTER = "faster"
    ADDED = "newly-tested"
    SAME = "unchanged"
    NEITHER = "untested"


class Pair(NamedTuple):
    before: Result | None
    after: Result | None
    shift: Shift

    @property
    def result(self) -> Result:
        found = self.after or self.before
        assert found
        return found

    @property
    def ratio(self) -> float | None:
        """Of median latencies: above 1, the second run is slower."""
        old, new = (it and it.metrics.latency for it in (self.before, self.after))
        return new.p50 / old.p50 if old and new and old.p50 > 0 else None


class Contrast(NamedTuple):
    """Something that a pair of cases did not share."""

    what: str
    before: str
    after: str


def pairs(before: Sequence[Result], after: Sequence[Result]) -> list[Pair]:
    """Every case of both runs, once.

    Cases with one id are a pair. So are two that are left over and differ only in their build,
    device or model, where that leaves no doubt.
    """
    found = []
    sides = [dict(enumerate(before)), dict(enumerate(after))]
    for ignored in (axes for n in range(len(_AXES) + 1) for axes in combinations(_AXES, n)):
        old, new = (_by_key(side, ignored) for side in sides)
        for key in (key for key in new if len(new[key]) == 1 == len(old.get(key, ()))):
            found.append(_pair(sides[0].pop(old[key][0]), sides[1].pop(new[key][0])))
    found += [_pair(None, result) for result in sides[1].values()]
    found += [_pair(result, None) for result in sides[0].values()]
    return sorted(found, key=lambda pair: list(Shift).index(pair.shift))


def differences(found: Sequence[Pair]) -> list[Contrast]:
    """What differed in build, model, device and scenario, each once."""
    both = ((old, new) for old, new, _ in found if old and new)
    return list(dict.fromkeys(each for pair in both for each in _differences(*pair)))


def _by_key(results: dict[int, Result], ignored: Sequence[str]) -> dict[object, list[int]]:
    found: dict[object, list[int]] = defaultdict(list)
    for number, result in results.items():
        case = result.case
        axes = {"build": case.build, "device": case.device, "model": case.model.name}
        kept = (name for axis, name in axes.items() if axis not in ignored)
        found[*kept, case.scenario.name, *case.options.items()].append(number)
    return found


def _pair(before: Result | None, after: Result | None) -> Pair:
    return Pair(before, after, _shift(before, after))


def _shift(before: Result | None, after: Result | None) -> Shift:
    old, new = (it if it and it.outcome not in UNTESTED else None for it in (before, after))
    if not new:
        return Shift.DROPPED if old else Shift.NEITHER
    otherwise = Shift.FAILING if new.status is Status.FAIL else Shift.SAME
    if not old:
        return Shift.ADDED if otherwise is Shift.SAME else otherwise
    shifts = {
        ChangeKind.BROKEN: Shift.BROKE,
        ChangeKind.FIXED: Shift.MENDED,
        ChangeKind.SLOWER: Shift.SLOWER,
    }
    if forward := change(old, new, ""):
        return shifts[forward.kind]
    backward = change(new, old, "")
    return Shift.FASTER if backward and backward.kind is ChangeKind.SLOWER else otherwise


def _build(build: Build | None) -> str | None:
    return f"{build.spec}, {build.sha256[:12]}" if build else None


def _gpus(result: Result) -> str | None:
    gpus = result.facts and result.facts.gpus
    return None if gpus is None else "; ".join(map(str, gpus)) or "none"


def _scenario(result: Result) -> str:
    scenario = result.case.scenario
    return f"{scenario.name}, {scenario.duration:.3g} s, {digest_of(scenario)[:6]}"


_TRAITS: dict[str, Callable[[Result], str | None]] = {
    "Build": lambda it: _build(it.build),
    "Converter": lambda it: _build(it.converter) if it.converter != it.build else None,
    "Model": lambda it: it.case.model.name,
    "Files of {model}": lambda it: it.source.sha256[:12] if it.source else None,
    "Artifact of {model}": lambda it: it.artifact.sha256[:12] if it.artifact else None,
    "Golden of {model}": lambda it: it.golden_source,
    "Device": lambda it: it.case.device + (" (emulated)" if it.emulated else ""),
    "Unit of {device}": lambda it: it.facts.unit if it.facts else None,
    "System of {device}": lambda it: it.facts.fingerprint if it.facts else None,
    "GPU driver of {device}": _gpus,
    "Scenario": _scenario,
    "Seed": lambda it: str(it.case.seed),
}


def _differences(before: Result, after: Result) -> Iterator[Contrast]:
    case = after.case
    for what, trait in _TRAITS.items():
        old, new = trait(before), trait(after)
        if old and new and old != new:
            yield Contrast(what.format(model=case.model.name, device=case.device), old, new)
