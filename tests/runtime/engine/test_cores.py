"""Power modes, on two real cores that a made-up topology describes."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness.runtime.opt.build import GraphBuilder
from tests.runtime.engine.files import X, is_right, small_file

NO_BIND, HIGH, LOW, FULL = range(4)
CAPACITY, CLOCK = "cpu_capacity", "cpufreq/cpuinfo_max_freq"


@pytest.fixture
def cores(engine):
    pair = sorted(os.sched_getaffinity(0))[:2]
    if len(pair) < 2:
        pytest.skip("needs two cores")
    os.sched_setaffinity(engine.pid, pair)
    return pair


def describe(engine, cores, topology):
    for name, speeds in topology.items():
        for core, speed in zip(cores, speeds, strict=True):
            path = engine.folder / f"cpu/cpu{core}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{speed}\n")


@pytest.mark.parametrize(
    ("mode", "topology", "threads"),
    [
        (NO_BIND, {CAPACITY: (400, 1024)}, 3),
        (HIGH, {CAPACITY: (400, 1024)}, 1),
        (LOW, {CLOCK: (1800000, 2400000)}, 1),
        (FULL, {CAPACITY: (400, 1024)}, 2),
        (HIGH, {CAPACITY: (1024, 1024)}, 2),
        (HIGH, {}, 3),
    ],
)
def test_starts_no_more_threads_than_the_mode_has_cores(engine, cores, mode, topology, threads):
    describe(engine, cores, topology)
    engine.ask("power-mode", mode)
    engine.load(small_file(), threads=3)
    assert is_right(engine.run(X))
    assert len(list(Path(f"/proc/{engine.pid}/task").iterdir())) == threads


@pytest.mark.parametrize(("mode", "chosen"), [(HIGH, 1), (LOW, 0), (FULL, 1)])
def test_binds_the_caller_by_capacity_and_only_during_a_run(engine, cores, mode, chosen):
    describe(engine, cores, {CAPACITY: (400, 1024), CLOCK: (2400000, 1800000)})
    engine.ask("power-mode", mode)
    builder, x = GraphBuilder(), np.ones((64, 64), np.float32)
    engine.load(builder.finish(builder.add("MatMul", builder.input("x", x.shape), x)))
    engine.set_input(0, x)
    seen = {frozenset(cores)}
    with ThreadPoolExecutor() as pool:
        for _ in range(1000):  # until we happen to look in the middle of one
            if len(seen) > 1:
                break
            running = pool.submit(engine.ask, "run")
            while not running.done():
                seen.add(frozenset(os.sched_getaffinity(engine.pid)))
    assert seen == {frozenset(cores), frozenset({cores[chosen]})}
    assert os.sched_getaffinity(engine.pid) == set(cores)
