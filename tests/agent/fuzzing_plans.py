"""Damages the plans that the host writes, and has the agent's reader take them under sanitizers."""

import random
import subprocess
from collections import Counter
from itertools import count
from pathlib import Path

from harness import agent
from harness.agent.plan import stage_plan
from harness.core.device import Device
from harness.devices.connect import connect
from tests.agent.conftest import Rig
from tests.agent.mutations import mutated

_PROGRAM = Path(agent.__file__).with_name("program")
_SCENARIOS = (
    {},
    {"lanes": 5, "processes": 2, "predictor": "clone", "thread_counts": (1, 2), "cpus": (0,)},
    {"lanes": 64, "duration": 1, "ramp": 3},
    {"lanes": 2, "duration": 1, "faults": ("rewrite", "flip")},
)
_OUTCOMES = {b"0\n": "taken", b"1\n": "refused"}


def batches(folder):
    """A crash, a sanitizer's report or a plan that the agent could not follow raises."""
    with connect(Device(name="local", transport="local", workdir=f"{folder}/device")) as device:
        rig = Rig(device, folder)
        plans = [stage_plan(device, rig.job(**each), "case").content for each in _SCENARIOS]
    plans = [plan.replace(bytes(folder), b"") for plan in plans]  # so that a seed is all it takes
    sources = [Path(__file__).with_name("plan_driver.c"), _PROGRAM / "plan.c"]
    flags = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", f"-I{_PROGRAM}"]
    subprocess.run(["gcc", *flags, *sources, "-o", folder / "driver"], check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    environment = {"ASAN_OPTIONS": "exitcode=2", "UBSAN_OPTIONS": "exitcode=2"}
    with (
        (folder / "said").open("a+") as said,
        subprocess.Popen(["./driver"], cwd=folder, env=environment, stderr=said, **pipes) as driver,
    ):

        def outcome(plan):
            (folder / "plan").write_bytes(plan)
            said.truncate(0)
            driver.stdin.write(b"\n")
            answer = driver.stdout.readline()
            assert answer in _OUTCOMES, f"{plan}\n{(folder / 'said').read_text()}"
            return _OUTCOMES[answer]

        assert set(map(outcome, plans)) == {"taken"}
        for rng in map(random.Random, count(1)):
            yield Counter(outcome(mutated(rng.choice(plans), b"\0", rng)) for _ in range(250))
