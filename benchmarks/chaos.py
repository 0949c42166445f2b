"""Two users' runs on the emulated lab, while its servers and the runs are killed and frozen.

    python -m benchmarks.chaos [--shared] [CASES [SEED]]

With --shared the cases go through Temporal, and the hosts, Temporal and PostgreSQL suffer too.

Exits 1 unless every case is recorded exactly once, no device is held twice, no lab fault is counted
as a runtime failure and no process is left behind. The seed fixes the mishaps and their order.
"""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import psutil

from harness.lab import mishaps, shared
from harness.lab.lab import Lab
from harness.store.results import Store
from tests import toy

DEVICES = ("pixel8", "small-board", "arm64-board", "armv7-board")


class User:
    """A `harness stress` that is resumed each time that it is killed."""

    def __init__(self, name, folder, flags, environment):
        self.out, self.flags = folder / name, flags
        self.environment = {**environment, "HARNESS_USER": name}
        self.restarts = 0
        self.log = folder / f"{name}.log"
        self.start()

    def start(self):
        begun = (self.out / "run.json").exists()
        flags = ["--resume", self.out] if begun else [*self.flags, "--out", self.out]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "harness", "stress", *flags],
                env=self.environment,
                stdout=log,
                stderr=log,
            )

    def done(self):
        with suppress(FileNotFoundError):
            return (self.out / "results.jsonl").read_bytes().count(b"\n")
        return 0

    def is_running(self):
        """A run that ends for want of its database is resumed, as its user would."""
        if (
            self.process.poll() == 3
            and self.restarts < 10
            and not (self.out / "index.html").exists()
        ):
            self.restarts += 1
            self.start()
        return self.process.poll() is None

    def kill(self):
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()
            self.start()

    def freeze(self, seconds):
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)


def ours(lab, device):
    """The command lines of the harness's programs on a device."""
    found = []
    for process in mishaps.processes(lab, device):
        with suppress(psutil.Error):
            if "/staged/" in (line := " ".join(process.cmdline())):
                found.append(line)
    return found


def agents(lab, device):
    return {line for line in ours(lab, device) if line.endswith("/agent plan")}


class Overlaps(threading.Thread):
    """Looks for two agents on one device, also while a mishap has the main thread waiting."""

    def __init__(self, lab, devices):
        super().__init__()
        self.folders = {f"{lab.folder / device}/": device for device in devices}
        self.devices, self.stop = set(), threading.Event()
        self.plans = {}  # each agent's, and the device that it is on
        self.older = set(psutil.pids())  # than the run, so not worth a look each time

    def run(self):
        while not self.stop.wait(0.05):
            first, alive = {}, set(psutil.pids())
            self.older &= alive
            for pid in alive - self.older:
                with suppress(psutil.Error, OSError):
                    process = psutil.Process(pid)
                    if (plan := plan_of(process)) and (device := self.device_of(plan, process)):
                        earlier, its_plan = first.setdefault(device, (process, plan))
                        # Seen both before and after the other, it cannot merely have preceded it.
                        if its_plan != plan and plan_of(earlier):
                            self.devices.add(device)

    def device_of(self, plan, process):
        if not self.plans.get(plan):
            words = " ".join(word for parent in process.parents() for word in parent.cmdline())
            self.plans[plan] = next((d for at, d in self.folders.items() if at in words), None)
        return self.plans[plan]


def plan_of(process):
    """An agent's plan. One that has been sent SIGKILL runs no further, though it is listed."""
    words = process.cmdline()
    if len(words) < 2 or not (words[-2].endswith("/agent") and words[-1] == "plan"):
        return None
    status = Path(f"/proc/{process.pid}/status").read_text()
    pending = int(re.search(r"ShdPnd:\s*(\w+)", status)[1], 16)
    case = re.match(r".*/cases/\w+", process.cwd())
    return None if pending >> (signal.SIGKILL - 1) & 1 or not case else f"{case[0]}/plan"


def strike(chance, lab, users, devices, longest_freeze):
    """Each mishap once, in a random order, again and again. Gives each one's name."""
    services = shared.SERVICES if (lab.folder / "shared.yaml").exists() else ()
    targets = [*devices, "adb-server", *services, *users]
    deck = [(verb, target) for verb in ("kill", "freeze") for target in targets]
    while True:
        for verb, target in chance.sample(deck, len(deck)):
            seconds = chance.uniform(0.1, longest_freeze)
            if isinstance(target, User):
                target.kill() if verb == "kill" else target.freeze(seconds)
            elif verb == "kill":
                mishaps.kill_server(lab, target)
            else:
                with mishaps.frozen_server(lab, target):
                    time.sleep(seconds)
            yield f"{verb} {'a run' if isinstance(target, User) else target}"


def chaos(lab, folder, *, cases, seed, devices=DEVICES, every=4, longest_freeze=3):
    """Gives what went wrong, and a tally. There is a mishap after about `every` cases."""
    count = -(-cases // (2 * len(devices)))
    scenarios = "".join(f"  - {{name: s{n}, lanes: 2}}\n" for n in range(count))
    (folder / "suite.yaml").write_text(f"duration: {count * 0.2}\nscenarios:\n{scenarios}")
    flags = [*toy.model(folder), "--suite", folder / "suite.yaml"]
    flags += [word for device in devices for word in ("--device", device)]
    users = [User(name, folder, flags, os.environ | lab.environment) for name in ("one", "two")]
    chance, wrong, tally, due = random.Random(seed), set(), Counter(), 1
    mishap = strike(chance, lab, users, devices, longest_freeze)
    overlaps = Overlaps(lab, devices)
    overlaps.start()
    try:
        while sum(user.is_running() for user in users):
            time.sleep(0.1)
            if sum(user.done() for user in users) >= due:
                tally[next(mishap)] += 1
                due = sum(user.done() for user in users) + chance.randint(1, 2 * every - 1)
    finally:
        overlaps.stop.set()
        overlaps.join()
        for user in users:
            user.process.kill()
            user.process.wait()

    wrong.update(f"two agents ran at once on {device}" for device in overlaps.devices)
    tally["agents watched"] = sum(map(bool, overlaps.plans.values()))
    if not tally["agents watched"]:
        wrong.add("no agent was seen, so two at once would not have been")
    with patch.dict(os.environ, lab.environment):
        store, results = Store(), []
    expected = sorted((device, f"s{n}") for device in devices for n in range(count))
    for user in users:
        in_folder = store.record(str(user.out))
        in_database = store.record(in_folder.run.id)
        for record in (in_folder, in_database):
            if sorted((r.case.device, r.case.scenario.name) for r in record.results) != expected:
                wrong.add(f"{user.out.name}: not every case is recorded exactly once")
        results += in_database.results
    for device in devices:
        spans = sorted(
            (r.started, r.ended) for r in results if r.case.device == device and r.attempts
        )
        if any(first[1] > second[0] for first, second in pairwise(spans)):
            wrong.add(f"{device} was held twice")
        wrong.update(f"left behind on {device}: {line}" for line in ours(lab, device))
    wrong.update(f"{r.case.id}: {r.findings[0].message}" for r in results if r.status == "fail")
    tally.update(f"cases: {result.status}" for result in results)
    tally["cases tried more than once"] = sum(result.attempts > 1 for result in results)
    return sorted(wrong), tally


def main(cases=500, seed=0, *, many_hosts):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HARNESS_HOME"] = scratch
        lab = Lab(Path(scratch, "lab"), shared=many_hosts)
        with lab.in_use():
            wrong, tally = chaos(lab, Path(scratch), cases=int(cases), seed=int(seed))
        if wrong or tally["cases: error"]:
            for log in Path(scratch).glob("*.log"):
                print(
                    *(
                        line
                        for line in log.read_text().splitlines()
                        if line[:4] != "pass" and "waiting;" not in line
                    ),
                    sep="\n",
                )
    print(*(f"{number:5} {what}" for what, number in sorted(tally.items())), *wrong, sep="\n")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main(*(a for a in sys.argv[1:] if a != "--shared"), many_hosts="--shared" in sys.argv)
