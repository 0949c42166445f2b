"""What the way to a device costs, and what survives cutting it.

    harness lab run -- python -m benchmarks.lab [pushes] [overhead] [cut]

Exits 1 if a second run pushes anything, or a cut loses an event.
"""

import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.campaigns.session import Settings, open_session
from harness.config.devices import lab_folder
from harness.core.case import Case
from harness.core.model import Model
from harness.core.scenario import ONCE, Scenario
from harness.lab import mishaps
from harness.lab.lab import Lab
from harness.scheduler.watcher import Watcher
from tests import toy

DEVICES = ("local", "pixel8", "small-board", "arm64-board", "armv7-board")
CUT_SECONDS = 20


def toy_model(folder):
    return Model(name="toy", exports={"onnx": toy.model(folder)[1]}, shapes={"x": "1,16"})


def pushes(folder):
    """Two runs of ocr_rec, each with connections of its own."""
    for run in ("first", "second"):
        with open_session("benchmark", Settings(out=folder / run)) as session:
            model = session.catalog.model("ocr_rec")
            results = session.probe([Case(device=d, model=model, scenario=ONCE) for d in DEVICES])
        assert {result.status for result in results} == {"pass"}
        pushed = {result.case.device: result.pushed_bytes for result in results}
        print(f"{run} run pushed", ", ".join(f"{size:,} B to {d}" for d, size in pushed.items()))
    return not any(pushed.values())


def overhead(folder):
    """A warm case of a model that takes no time, from asking for it to its stored result."""
    seconds = {device: [] for device in DEVICES}
    with open_session("benchmark", Settings(out=folder / "overhead")) as session:
        model = toy_model(folder)
        for repeat in range(21):
            for device, taken in seconds.items():
                began = time.perf_counter()
                case = Case(device=device, model=model, scenario=ONCE, repeat=repeat)
                assert session.execute([case])[0].status == "pass"
                taken.append(time.perf_counter() - began)
    medians = {device: statistics.median(taken[1:]) for device, taken in seconds.items()}
    for device, median in medians.items():
        print(f"{device}: {median * 1e3:.0f} ms a case, {median / medians['local']:.1f}x local")
    return True


def cut(folder):
    """The phone's link goes silent; the board's server is killed each time that it comes back."""
    lab = Lab(lab_folder())

    def silence():
        with mishaps.frozen_server(lab, "pixel8"):
            time.sleep(CUT_SECONDS)

    def refuse():
        until = time.monotonic() + CUT_SECONDS
        while time.monotonic() < until:
            mishaps.kill_server(lab, "small-board")
            time.sleep(0.05)

    cuts = {"pixel8": silence, "small-board": refuse}

    class Cutter(Watcher):
        def counted(self, case, inferences):
            if inferences and case.device in cuts:
                pool.submit(cuts.pop(case.device))

    scenario = Scenario(name="cut", duration=CUT_SECONDS + 10)
    cases = [Case(device=device, model=toy_model(folder), scenario=scenario) for device in cuts]
    settings = Settings(out=folder / "cut", watcher=Cutter())
    with ThreadPoolExecutor() as pool, open_session("benchmark", settings) as session:
        results = session.execute(cases)
    whole = not cuts
    for result in results:
        lines = (folder / "cut" / result.case.folder / "events.jsonl").read_text().splitlines()
        ticks = [event for event in map(json.loads, lines) if event["event"] == "tick"]
        covered = sum(tick["span"] for tick in ticks) / ticks[-1]["at"]
        print(
            f"{result.case.device}, cut for {CUT_SECONDS} s: {result.status} in {result.attempts} "
            f"attempt(s); {len(ticks)} intervals cover {covered:.2%} of the case"
        )
        whole &= (result.status, result.attempts) == ("pass", 1) and abs(covered - 1) < 0.001
    return whole


if __name__ == "__main__":
    parts = [
        each
        for each in (pushes, overhead, cut)
        if each.__name__ in (sys.argv[1:] or [each.__name__])
    ]
    with tempfile.TemporaryDirectory() as scratch:
        held = [part(Path(scratch)) for part in parts]
    sys.exit(not all(held))
