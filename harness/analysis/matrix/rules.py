"""The rules that a matrix supports: "files from converter X with INT8 need runtime Y or later".

The failing cells of one file make a claim. Files with the same claim share a rule, and the rule
names a model, a device or a precision only where it would be false without that.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from harness.analysis.matrix.changes import UNTESTED, WORKING
from harness.analysis.matrix.versions import Rank, ranks
from harness.core.data import Frozen
from harness.core.result import Outcome, Result, Stage, Status

Verb = Literal["unconvertible", "needs", "fails", "fails-everywhere"]


class Rule(Frozen):
    claim: Verb
    runtimes: tuple[str, ...]  # the oldest that works for "needs"; else those that fail
    converters: tuple[str, ...]
    only: dict[str, tuple[str, ...]]  # the values of other axes to which it is limited
    outcomes: tuple[Outcome, ...]
    kinds: tuple[str, ...]
    cells: int  # the failing cells that it explains
    expected: bool  # by the suite, every one of them


class _File(NamedTuple):
    """Everything about a cell but its runtime. Earlier axes are preferred as explanations."""

    precision: str
    flags: str
    model: str
    export: str
    place: str
    device: str
    threads: str
    converter: str


class _Claim(NamedTuple):
    claim: Verb
    runtimes: tuple[str, ...] = ()
    wrong: bool = False  # wrong answers are a matter apart from failing to answer


_AXES = _File._fields[:-1]
_PLAIN = {"precision": "fp32", "flags": "", "place": "cpu"}


def rules(results: Sequence[Result]) -> list[Rule]:
    """Unexpected ones first, then those that explain the most cells."""
    order = ranks(results)
    cells: defaultdict[_File, list[Result]] = defaultdict(list)
    for result in results:
        if _bears_on_files(result):
            cells[_file(result)].append(result)
    claims: defaultdict[tuple[_Claim, str], list[_File]] = defaultdict(list)
    by_converter = defaultdict(list)
    for file, row in cells.items():
        by_converter[file.converter].append(file)
        for wrong in (True, False):
            if claim := _claim(row, wrong, order):
                claims[claim, file.converter].append(file)

    shared: defaultdict[tuple[_Claim, _Only], list[_File]] = defaultdict(list)
    for (claim, converter), files in claims.items():
        failing = {it.case.build for file in files for it in _failures(cells[file], claim.wrong)}
        others = set(by_converter[converter]) - set(files)
        against = [file for file in others if _contradicts(cells[file], claim, failing)]
        widest_first = sorted(_limits(files, against), key=lambda limit: len(limit[0]))
        for _, part in widest_first:
            # A part that a wider rule already covers needs none of its own.
            only = next(only for only, _ in widest_first if _covers(only, part))
            shared[claim, only] += part
    found = [
        _rule(
            claim, dict(only), [c for f in files for c in _failures(cells[f], claim.wrong)], order
        )
        for (claim, only), files in shared.items()
    ]
    return sorted(found, key=lambda rule: (rule.expected, -rule.cells))


def _bears_on_files(result: Result) -> bool:
    """A cache and a missing driver have grids of their own."""
    untold = result.outcome in (*UNTESTED, Outcome.FELL_BACK) or result.case.cache
    return not untold and result.failed_stage is not Stage.EXPORT


def _file(result: Result) -> _File:
    case = result.case
    return _File(
        precision=case.precision.value,
        flags=" ".join(case.flags),
        model=case.model.name,
        export=case.export or "default",
        place=case.place,
        device=case.device,
        threads=str(case.threads),
        converter=case.converter or case.build,
    )


def _failures(row: Iterable[Result], wrong: bool) -> list[Result]:
    failed = (result for result in row if result.outcome not in WORKING)
    return [result for result in failed if (result.outcome is Outcome.WRONG) == wrong]


def _claim(row: Sequence[Result], wrong: bool, order: Mapping[str, Rank | None]) -> _Claim | None:
    bad = {result.case.build for result in _failures(row, wrong)}
    good = {result.case.build for result in row} - bad
    if not bad:
        return None
    if all(result.failed_stage is Stage.CONVERT for result in row):
        return _Claim("unconvertible")
    if not good and len(bad) > 1:
        return _Claim("fails-everywhere", (), wrong)
    ranked = {name: rank for name, rank in order.items() if rank and name in good | bad}
    comparable = len(ranked) == len(good | bad) and len({rank[0] for rank in ranked.values()}) == 1
    if good and comparable and set(list(ranked)[: len(bad)]) == bad:
        return _Claim("needs", (list(ranked)[len(bad)],), wrong)
    return _Claim("fails", tuple(name for name in order if name in bad), wrong)


def _contradicts(row: Sequence[Result], claim: _Claim, failing: set[str]) -> bool:
    if claim.claim == "unconvertible":
        return any(result.failed_stage is not Stage.CONVERT for result in row)
    if claim.wrong:
        otherwise = {result.case.build for result in row if result.outcome is not Outcome.WRONG}
    else:
        otherwise = {result.case.build for result in row if result.outcome in WORKING}
    return bool(otherwise if claim.claim == "fails-everywhere" else otherwise & failing)


_Only = tuple[tuple[str, tuple[str, ...]], ...]


def _covers(only: _Only, files: Iterable[_File]) -> bool:
    return all(getattr(file, axis) in values for file in files for axis, values in only)


def _limits(
    files: Sequence[_File], against: Sequence[_File], axes: Sequence[str] = _AXES
) -> list[tuple[_Only, Sequence[_File]]]:
    """The fewest axes that tell `files` from those `against`. If none do, `files` are split."""
    values = {axis: dict.fromkeys(getattr(file, axis) for file in files) for axis in _AXES}
    inside = {frozenset(a for a in _AXES if getattr(file, a) in values[a]) for file in against}
    # What was only seen quantised, or with flags, is not claimed of plain files.
    always = [axis for axis, plain in _PLAIN.items() if plain not in values[axis]]
    for size in range(len(_AXES) + 1):
        for needed in combinations(_AXES, size):
            chosen = [axis for axis in _AXES if axis in needed or axis in always]
            if not any(matched.issuperset(chosen) for matched in inside):
                return [(tuple((axis, tuple(sorted(values[axis]))) for axis in chosen), files)]
    parts = defaultdict(list)
    for file in files:
        parts[getattr(file, axes[0])].append(file)
    return [limit for part in parts.values() for limit in _limits(part, against, axes[1:])]


def _rule(
    claim: _Claim,
    only: dict[str, tuple[str, ...]],
    cells: Sequence[Result],
    order: Mapping[str, Rank | None],
) -> Rule:
    converters = {result.case.converter or result.case.build for result in cells}
    return Rule(
        claim=claim.claim,
        runtimes=claim.runtimes,
        converters=tuple(name for name in order if name in converters),
        only=only,
        outcomes=tuple(dict.fromkeys(result.outcome for result in cells)),
        kinds=tuple(dict.fromkeys(found.kind for result in cells for found in result.findings)),
        cells=len(cells),
        expected=all(result.status is Status.XFAIL for result in cells),
    )
