"""Real `harness` processes that share a device, or are stopped in the middle of a case."""

import json
import os
import signal
import time
from itertools import pairwise

import psutil
import pytest

from tests import forked, toy

ANNOUNCE = "open(os.path.join(os.path.dirname(__file__), f'{os.getpid()}.pid'), 'a').close()"


@pytest.fixture
def start(tmp_path):
    """Starts `harness stress` in the background. Its workers leave their ids in `tmp_path`."""
    target = [*toy.model(tmp_path), *toy.backend(tmp_path, ANNOUNCE)]
    started = []

    def start(out, *flags):
        started.append(forked.start(["stress", *target, "--out", out, *flags], tmp_path))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.join()


def working(folder):
    """The first worker to answer."""
    for _ in range(6000):
        for path in folder.glob("*.pid"):
            return psutil.Process(int(path.stem))
        time.sleep(0.02)
    pytest.fail("no worker started")


def has_ended(process):
    for _ in range(500):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def cases(folder):
    return json.loads((folder / "summary.json").read_text())["cases"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_device_and_still_writes_the_report(start, tmp_path, number):
    run = start("out", "--device", "local", "--duration", "1h")
    worker = working(tmp_path)
    os.killpg(run.pid, number)  # as a terminal does
    assert forked.status(run) == 3
    assert has_ended(worker)
    assert (tmp_path / "out" / "index.html").exists()
    assert {case["status"] for case in cases(tmp_path / "out")} == {"skip"}


def test_the_next_run_ends_what_a_killed_one_left_running(start, tmp_path):
    killed = start("killed", "--device", "local", "--duration", "1h")
    worker = working(tmp_path)
    killed.kill()
    killed.join()
    assert worker.is_running()
    after = start("after", "--device", "local", "--scenario", "steady", "--duration", "0.1s")
    assert forked.status(after) == 0
    assert has_ended(worker)


def test_two_runs_never_hold_one_device_at_once(start, tmp_path):
    flags = (
        "--device",
        "local",
        "--scenario",
        "steady",
        "--scenario",
        "handoff",
        "--duration",
        "1s",
    )
    assert [forked.status(run) for run in (start("a", *flags), start("b", *flags))] == [0, 0]
    spans = sorted((c["started"], c["ended"]) for out in "ab" for c in cases(tmp_path / out))
    assert len(spans) == 4
    assert all(first[1] <= second[0] for first, second in pairwise(spans))


def test_devices_work_side_by_side(cli, tmp_path):
    """Neither device's worker answers until the other's has begun to."""
    (tmp_path / "devices.yaml").write_text("devices: {other: {transport: local}}")
    meet = f"""
        {ANNOUNCE}
        while sum(name.endswith(".pid") for name in os.listdir(os.path.dirname(__file__))) < 2:
            time.sleep(0.01)
    """
    target = (*toy.model(tmp_path), *toy.backend(tmp_path, meet))
    devices = ("--device", "local", "--device", "other")
    done = cli("stress", *devices, *target, "--scenario", "steady", "--duration", "0")
    assert done.returncode == 0, done.stdout
