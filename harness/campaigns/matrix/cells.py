"""From a matrix suite to its cells, each a case."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

from harness.campaigns.naming import told_apart
from harness.config.catalog import Catalog
from harness.config.matrix import DEFAULT, EACH, NONE, OTHER, OWN, Axes, MatrixSuite
from harness.config.paths import build_beside, name_or_path
from harness.core.build import Place, Precision
from harness.core.case import Case, Expectation
from harness.core.compiled import HOST, CacheUse
from harness.core.data import Shape
from harness.core.device import Device
from harness.core.errors import UsageError, suggest, unknown_name
from harness.core.files import typed_path
from harness.core.model import Model
from harness.core.scenario import CACHED, ONCE

log = logging.getLogger(__name__)

MOST_CELLS = 100_000

_AXES = tuple(Axes.model_fields)
_DEFAULTS = Axes(
    export=(DEFAULT,),
    converter=(OWN,),
    precision=(Precision.FP32,),
    flags=((),),
    runtime=("intree",),
    place=(Place.CPU,),
    cache=(NONE,),
    threads=(1,),
)

_NO_DEVICE = (NONE, OWN, HOST)  # origins of a cache
_TAGGED = "all:"

_Block = dict[str, tuple[Any, ...]]  # values for every axis
_Point = dict[str, Any]  # one value on each


class EmptyMatrixError(UsageError):
    """Its rules leave it no cell."""


def cells_of(
    suite: MatrixSuite,
    path: Path,
    catalog: Catalog,
    lab: Mapping[str, Device],
    *,
    devices: Sequence[str] = (),
    models: Sequence[str] = (),
    runtimes: Sequence[str] = (),
    seed: int = 0,
) -> list[Case]:
    """The suite's cells, with those that share a conversion side by side.

    `lab` has every device, and is the device axis of a suite that has none. `devices` and
    `models` narrow the suite to those names; a name that it lacks joins its axis, as `runtimes` do.
    The suite's own paths are relative to its `path`.
    """
    suite = _with_tags_spelt_out(suite, lab)
    main = {**dict(_DEFAULTS), "device": tuple(lab), **_given(suite.matrix)}
    written = _blocks(suite, main)
    places = {name: name_or_path(path, name) for name in _named(suite, written, catalog)}
    builds = {name for block in written for name in (*block["runtime"], *block["converter"])}
    locations = {spec: at for spec in builds if (at := build_beside(path, spec)) != spec}
    # A flag's path is relative to the working folder, and may lead to one of the suite's files.
    as_written = {Path(at).resolve(): name for name, at in places.items() if at != name}
    models = [as_written.get(typed_path(name).resolve(), name) for name in models]
    main["runtime"] = tuple(dict.fromkeys((*main["runtime"], *runtimes)))
    _warn_of_idle_rules(suite, main)
    chosen = {"device": devices, "model": models}
    for axis, names in chosen.items():
        known = {name for block in _blocks(suite, main) for name in block[axis]}
        main[axis] += tuple(name for name in names if name not in known)
    blocks = [_completed(_narrowed(block, chosen)) for block in _blocks(suite, main)]
    if (size := sum(math.prod(map(len, block.values())) for block in blocks)) > MOST_CELLS:
        raise UsageError(
            f"the matrix has {size:,} cells, and the limit is {MOST_CELLS:,}. Split the suite, "
            "or narrow it with --device or --model."
        )
    for name in {name for block in blocks for name in block["device"]} - set(lab):
        raise unknown_name("device", name, lab)
    for name in {name for block in blocks for name in block["cache"]} - {*lab, *_NO_DEVICE}:
        raise unknown_name("cache origin", name, {*lab, *_NO_DEVICE, EACH})
    used = {name for block in blocks for name in block["model"]}
    # Named among all of the suite's files, so that narrowing it changes no id.
    names = sorted(used | {name for name, at in places.items() if Path(at).exists()})
    found = dict(
        zip(names, told_apart([catalog.model(places.get(n, n)) for n in names]), strict=True)
    )
    exports = {DEFAULT, *(export for name in used for export in found[name].exports)}
    if not models:
        for name in {name for block in blocks for name in block["export"]} - exports:
            raise unknown_name("export", name, exports)

    excluded = [_given(rule) for rule in suite.exclude]
    points = [p for p in _points(blocks[0]) if not any(_matches(rule, p) for rule in excluded)]
    points += [point for block in blocks[1:] for point in _points(block)]
    cases: dict[str, Case] = {}
    for case in _cases(suite, points, lambda n: found.get(n) or catalog.model(n), locations, seed):
        other = cases.get(case.id)
        if other and (other.flags, other.model.name) != (case.flags, case.model.name):
            raise UsageError(f"{path}: two different cells would have the id {case.id}. Drop one.")
        cases[case.id] = case
    if not cases:
        raise EmptyMatrixError("the matrix has no cell. Name a model, and check the exclude rules.")
    return list(cases.values())


def matching(cells: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """The cells with these ids, which may hold `*`."""
    ids = [cell.id for cell in cells]
    wanted = set()
    for pattern in patterns:
        if not (found := [each for each in ids if _is_like(each, pattern)]):
            raise UsageError(f'no cell is "{pattern}". --dry-run lists the cells.')
        wanted.update(found)
    return [cell for cell in cells if cell.id in wanted]


def shard(cells: Sequence[Case], which: str) -> list[Case]:
    """Part `2/4` of the cells. Parts are even slices, so few conversions are done twice."""
    parts = re.fullmatch(r"(\d+)/(\d+)", which.strip())
    index, total = map(int, parts.groups()) if parts else (0, 0)
    if not 1 <= index <= total:
        raise UsageError(f'--shard "{which}" should be like 2/4: the second of four parts.')
    if total > len(cells):
        raise UsageError(f"--shard {which}: the matrix has only {len(cells)} cells to share out.")
    return list(cells[len(cells) * (index - 1) // total : len(cells) * index // total])


def _named(suite: MatrixSuite, blocks: Sequence[_Block], catalog: Catalog) -> set[str]:
    """The models that the suite names, and that are not the catalog's."""
    scenarios = filter(None, (suite.stress, *(rule.stress for rule in suite.adjust)))
    names = {name for scenario in scenarios for name in scenario.models}
    return names.union(*(block["model"] for block in blocks)).difference(catalog.models)


def _given(axes: Axes) -> _Block:
    return {axis: values for axis in _AXES if (values := getattr(axes, axis))}


def _blocks(suite: MatrixSuite, main: _Block) -> list[_Block]:
    return [main, *({**main, **_given(extra)} for extra in suite.include)]


def _narrowed(block: _Block, chosen: Mapping[str, Sequence[str]]) -> _Block:
    return {
        axis: tuple(value for value in values if not chosen.get(axis) or value in chosen[axis])
        for axis, values in block.items()
    }


def _completed(block: _Block) -> _Block:
    """The CPU is always tried, and first: it tells a bad model from a bad driver."""
    origins = [
        origin
        for name in block["cache"]
        for origin in (block["device"] if name == EACH else [name])
    ]
    places = (Place.CPU, *block["place"]) if NONE in origins else block["place"]
    return {**block, "place": tuple(dict.fromkeys(places)), "cache": tuple(dict.fromkeys(origins))}


def _with_tags_spelt_out(suite: MatrixSuite, lab: Mapping[str, Device]) -> MatrixSuite:
    """In a rule, `all:TAG` stands for the devices with that tag, which may be none."""

    def spelt(rule: Axes) -> Axes:
        tags = {name.removeprefix(_TAGGED) for name in rule.device if name.startswith(_TAGGED)}
        return rule.but(device=[*rule.device, *(n for n, it in lab.items() if tags & {*it.tags})])

    return suite.but(
        **{kind: [*map(spelt, getattr(suite, kind))] for kind in ("exclude", "expect", "adjust")}
    )


def _points(block: _Block) -> Iterator[_Point]:
    for values in product(*(block[axis] for axis in _AXES)):
        point = dict(zip(_AXES, values, strict=True))
        yield {**point, "converter": point["runtime"]} if point["converter"] == OWN else point


def _matches(rule: _Block, point: _Point) -> bool:
    if OTHER in rule.get("cache", ()) and point["cache"] not in (*_NO_DEVICE, point["device"]):
        point = {**point, "cache": OTHER}
    return all(
        any(_is_like(point[axis], pattern) for pattern in patterns)
        for axis, patterns in rule.items()
    )


def _is_like(value: object, pattern: object) -> bool:
    if isinstance(value, str) and isinstance(pattern, str):
        return value == pattern or fnmatchcase(value, pattern)
    return value == pattern


def _cases(
    suite: MatrixSuite,
    points: Sequence[_Point],
    model: Callable[[str], Model],
    locations: Mapping[str, str],
    seed: int,
) -> Iterator[Case]:
    expected = [(_given(r), Expectation(reason=r.reason, kinds=r.kinds)) for r in suite.expect]
    adjusted = [(_given(rule), rule) for rule in suite.adjust]
    for point in points:
        cache = None if point["cache"] == NONE else CacheUse(origin=point["cache"])
        scenario = suite.stress or (CACHED if cache else ONCE)
        shapes: dict[str, Shape] = {}
        for axes, rule in adjusted:
            if _matches(axes, point):
                scenario, shapes = rule.stress or scenario, rule.shapes or shapes
        yield Case(
            device=point["device"],
            model=model(point["model"]),
            beside=tuple(map(model, scenario.models)),
            scenario=scenario,
            build=point["runtime"],
            converter=None if point["converter"] == point["runtime"] else point["converter"],
            locations={
                s: locations[s] for s in (point["runtime"], point["converter"]) if s in locations
            },
            export=None if point["export"] == DEFAULT else point["export"],
            precision=point["precision"],
            flags=point["flags"],
            place=point["place"],
            cache=cache,
            threads=point["threads"],
            shapes=shapes,
            seed=seed,
            reruns=suite.reruns,
            expect=next((known for axes, known in expected if _matches(axes, point)), None),
        )


def _warn_of_idle_rules(suite: MatrixSuite, main: _Block) -> None:
    """A mistyped version in a rule would otherwise just match nothing."""
    blocks = _blocks(suite, main)
    builds = {name for block in blocks for name in (*block["converter"], *block["runtime"])}
    for rule in (*suite.exclude, *suite.expect, *suite.adjust):
        for pattern in (*rule.converter, *rule.runtime):
            if not any(_is_like(name, pattern) for name in builds):
                hint = suggest(pattern, builds - {OWN})
                log.warning('a rule names "%s", which is not in the matrix. %s', pattern, hint)
