"""The commands as functions. A keyword means what the flag of the same name means."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from harness.analysis.diagnosis import diagnose as diagnose
from harness.campaigns.bench.rounds import Effort
from harness.campaigns.bench.run import bench as _bench
from harness.campaigns.bench.sweep import Sweep
from harness.campaigns.matrix.run import CellFilter
from harness.campaigns.matrix.run import matrix as _matrix
from harness.campaigns.rewrite import stored_summary
from harness.campaigns.session import Settings
from harness.campaigns.signoff.campaign import signoff as _signoff
from harness.campaigns.single import run_once
from harness.campaigns.stress import stress as _stress
from harness.campaigns.target import Target
from harness.core.data import parse_seconds
from harness.core.errors import ExitCode, UsageError, unknown_name
from harness.core.record import Record
from harness.core.run import Verdict
from harness.formats import Inspection, inspect_file
from harness.store.results import Store

Names = str | Sequence[str]
Duration = str | float


class RunOptions(TypedDict, total=False):
    devices: str | Path
    catalog: str | Path
    out: str | Path
    seed: int


class TargetOptions(RunOptions, total=False):
    converter: str
    export: str
    precision: str
    place: str
    cache: str
    threads: int
    input_shape: Mapping[str, Sequence[int]]
    input_value: Mapping[str, str | float | Sequence[float]]


@dataclass(frozen=True)
class Results:
    """One run. `summary` is its `summary.json`, and the frames are views of that."""

    folder: Path
    summary: dict[str, Any] = field(repr=False)

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.summary["verdict"])

    @property
    def exit_code(self) -> ExitCode:
        return self.verdict.exit_code

    @property
    def cases(self) -> pd.DataFrame:
        """A row for each case. Nested fields are columns such as `latency_ms.p50`."""
        return pd.json_normalize(self.summary["cases"])

    @property
    def findings(self) -> pd.DataFrame:
        """A row for each finding, with its case's id."""
        rows = [{"id": c["id"], **each} for c in self.summary["cases"] for each in c["findings"]]
        return pd.DataFrame(rows, columns=["id", "kind", "message", "evidence", "advice"])


def stress(
    device: Names,
    model: str | Path | None = None,
    *,
    build: str | None = None,
    suite: str | Path = "stress",
    scenario: Names = (),
    duration: Duration | None = None,
    lanes: int | None = None,
    **options: Unpack[TargetOptions],
) -> Results:
    """Put a model under concurrent load, and check every output."""
    record = _stress(
        _target(device, model, build, options),
        _settings(options, TargetOptions),
        suite=suite,
        scenarios=_names(scenario),
        duration=None if duration is None else _seconds(duration),
        lanes=lanes,
    )
    return _written(record)


def run(
    device: str,
    model: str | Path,
    *,
    input: str | Path | Mapping[str, str | Path],
    output: str | Path,
    build: str | None = None,
    **options: Unpack[TargetOptions],
) -> Results:
    """Run a model on one input, and save its answer."""
    files = [f"{k}={v}" for k, v in input.items()] if isinstance(input, Mapping) else [str(input)]
    target = _target(device, model, build, options)
    return _written(run_once(target, _settings(options, TargetOptions), files, [Path(output)]))


def bench(
    device: Names,
    model: str | Path,
    *,
    build: Names = (),
    sweep: Names = (),
    rounds: int | None = None,
    duration: Duration = 60,
    **options: Unpack[TargetOptions],
) -> Results:
    """Time builds side by side. The first is the reference."""
    record = _bench(
        [_target(device, model, spec, options) for spec in _names(build) or [None]],
        _settings(options, TargetOptions),
        sweep=Sweep.of(_names(sweep)),
        effort=Effort(rounds=rounds, duration=_seconds(duration)),
    )
    return _written(record)


def matrix(
    suite: str | Path = "nightly",
    *,
    device: Names = (),
    model: Names = (),
    cell: Names = (),
    shard: str | None = None,
    baseline: str | None = None,
    budget: Duration | None = None,
    **options: Unpack[RunOptions],
) -> Results:
    """Try every combination that a suite names."""
    selection = CellFilter(
        suite=suite, devices=_names(device), models=_names(model), cells=_names(cell), shard=shard
    )
    seconds = None if budget is None else _seconds(budget)
    record = _matrix(selection, _settings(options, RunOptions), baseline=baseline, budget=seconds)
    return _written(record)


def signoff(
    build: str,
    *,
    policy: str | Path = "release",
    last_release: str | None = None,
    no_run: bool = False,
    **options: Unpack[RunOptions],
) -> Results:
    """Decide whether a build may ship. The verdict is `pass` only for a go."""
    settings = _settings(options, RunOptions)
    decided = _signoff(
        build, settings, policy=policy, last_release=last_release, run_missing=not no_run
    )
    return _written(decided)


def inspect(path: str | Path) -> Inspection:
    """What a model file is, going by its content."""
    return inspect_file(Path(path))


def results(run: str | Path = "latest") -> Results:
    """An earlier run's cases, by its id, a prefix of that, or its folder."""
    return Results(*stored_summary(str(run)))


def runs() -> pd.DataFrame:
    """A row for each stored run, newest first."""
    rows = [
        {
            **{k: v for k, v in each.run if k not in ("invocation", "suite_digest")},
            "verdict": each.verdict,
            "emulated": each.emulated,
        }
        for each in Store().runs()
    ]
    return pd.DataFrame(rows)


def _written(record: Record) -> Results:
    folder = record.run.folder
    return Results(folder, json.loads((folder / "summary.json").read_bytes()))


def _target(
    device: Names, model: str | Path | None, build: str | None, options: Mapping[str, Any]
) -> Target:
    own = {name: value for name, value in options.items() if name in Target.model_fields}
    return Target.of(device=_names(device), model=model and str(model), build=build, **own)


def _settings(options: Mapping[str, Any], allowed: type) -> Settings:
    for name in options.keys() - allowed.__annotations__.keys():
        raise unknown_name("keyword", name, allowed.__annotations__)
    devices, catalog, out = (
        Path(options[name]) if options.get(name) else None for name in ("devices", "catalog", "out")
    )
    return Settings(devices=devices, catalog=catalog, out=out, seed=options.get("seed", 0))


def _names(value: Names) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _seconds(value: Duration) -> float:
    try:
        return parse_seconds(value)
    except ValueError as error:
        raise UsageError(f"{error}.") from None
