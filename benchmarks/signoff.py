"""What history costs a sign-off, and what a fingerprint costs a matrix cell.

Run: python -m benchmarks.signoff [nights] [fingerprint]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from statistics import median
from subprocess import DEVNULL
from typing import Any
from unittest.mock import patch

from harness.campaigns.session import Settings, open_session
from harness.campaigns.target import Target
from harness.core.record import Record
from harness.core.result import Status
from harness.core.scenario import ONCE
from harness.scheduler import case as running
from harness.scheduler.observe import attempt
from harness.store.results import Store

NIGHTS = 365
ROUNDS = 5
CELLS = 30
HARNESS = (sys.executable, "-m", "harness")
POLICY = """
devices: local
models: ocr_rec
suites: [stress, nightly]
max_age: {age}
gates:
  regression: false
  failure_rate: {{per_inference: 0.1%, per_load: 1%, per_process: 5%}}
  growth: true
  latency: {{percentile: 90, under: 1s}}
  peak_memory: 200MB
  model_size: 3MB
"""


def nights(scratch: Path) -> None:
    """One real night of the default suites, and the same night stored a year of times."""
    os.environ["HARNESS_HOME"] = str(scratch / "1")
    for words in (("stress", "--model", "ocr_rec"), ("matrix", "--cell", "*/intree/*")):
        subprocess.run([*HARNESS, *words, "--device", "local"], cwd=scratch, capture_output=True)
    night = [Store().record(each.run.id) for each in Store().runs()]
    (scratch / str(NIGHTS)).mkdir()
    for salt in (scratch / "1").glob("salt"):
        (scratch / str(NIGHTS) / salt.name).write_bytes(salt.read_bytes())
    os.environ["HARNESS_HOME"] = str(scratch / str(NIGHTS))
    store = Store()
    for ago in reversed(range(NIGHTS)):
        for record in night:
            _store_again(store, record, timedelta(days=ago), scratch / "copy")
    store.close()
    print(f"{sum(len(record.results) for record in night)} results a night")
    print("max_age  nights  checks met  CPU s  peak MB")
    for age in ("30d", "400d"):
        (scratch / "policy.yaml").write_text(POLICY.format(age=age))
        rounds = [[_sign_off(scratch, count) for count in (1, NIGHTS)] for _ in range(ROUNDS)]
        one, many = ([*map(median, zip(*it, strict=True))] for it in zip(*rounds, strict=True))
        for count, (met, seconds, peak) in ((1, one), (NIGHTS, many)):
            print(f"{age:8} {count:6} {met:11.0f} {seconds:6.2f} {peak:8.0f}")
        print(f"{'':8} ratio: {many[1] / one[1]:.2f} in time, {many[2] / one[2]:.2f} in memory")


def _store_again(store: Store, record: Record, ago: timedelta, folder: Path) -> None:
    run = record.run
    run = run.but(id=f"{run.id}-{ago.days}", started=run.started - ago, folder=folder)
    store.save_run(run)
    for result in record.results:
        store.add(run.id, result.but(started=result.started - ago, ended=result.ended - ago))


def _sign_off(scratch: Path, count: int) -> tuple[int, float, float]:
    command = [*HARNESS, "signoff", "--build", "intree", "--policy", "policy.yaml", "--no-run"]
    env = {**os.environ, "HARNESS_HOME": str(scratch / str(count))}
    with subprocess.Popen(
        [*command, "--out", f"out-{count}"], cwd=scratch, env=env, stdout=DEVNULL
    ) as child:
        _, _, used = os.wait4(child.pid, 0)
    checks = json.loads((scratch / f"out-{count}/summary.json").read_bytes())["checks"]
    assert checks[0]["standing"] == "met", checks[0]  # or no evidence would have been read
    met = sum(check["standing"] == "met" for check in checks)
    return met, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def fingerprint(scratch: Path) -> None:
    """The time inside the two calls that take it, over the rest of the same warm cell."""
    os.environ["HARNESS_HOME"] = str(scratch / "cells")
    spent = [0.0]

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> object:
            began = time.perf_counter()
            answer = function(*arguments)
            spent[0] += time.perf_counter() - began
            return answer

        return call

    print("build        files  cell ms  fingerprint ms  added  first cell of a run, ms")
    with (
        patch.object(running, "fingerprint_of", timed(running.fingerprint_of)),
        patch.object(attempt, "state_after", timed(attempt.state_after)),
    ):
        for build in ("intree", "onnxruntime"):
            with open_session("overhead", Settings(out=scratch / build)) as session:
                target = Target(device=("local",), model="ocr_rec", build=build)
                (cell,) = target.cases(session, ONCE)
                times = []
                for repeat in range(CELLS + 1):
                    began, spent[0] = time.perf_counter(), 0
                    (result,) = session.execute([cell.but(repeat=repeat)])
                    times.append(((time.perf_counter() - began) * 1000, spent[0] * 1000))
                    assert result.status is Status.PASS and result.fingerprint, result.findings
            whole, own = map(median, zip(*times[1:], strict=True))
            print(
                f"{build:12} {len(result.fingerprint.files):5} {whole:8.0f} {own:15.1f} "
                f"{own / (whole - own):6.1%} {times[0][1]:8.0f}"
            )


def main() -> None:
    parts = {"nights": nights, "fingerprint": fingerprint}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
