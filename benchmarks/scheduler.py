"""How busy the one-host scheduler keeps 200 simulated devices, and what a case costs it.

    python -m benchmarks.scheduler [DEVICES [CASES_EACH [SECONDS_A_CASE]]]
    harness lab run --shared -- python -m benchmarks.scheduler 50 30    # through Temporal

Only the device is simulated: it is always healthy, and a case there is a sleep. Preparation,
leases, the database and the run's folder are real. A lab of a tenth the size runs side by side.
Exits 1 if the devices are busy less than 95% of the time.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from harness.campaigns.session import Settings, open_session
from harness.config.devices import read_devices
from harness.config.shared import load_shared
from harness.core.case import Case
from harness.core.device import DeviceFacts, DeviceIdentity, Health
from harness.core.model import Model
from harness.core.result import Judgement
from harness.core.scenario import Scenario
from harness.scheduler.fleet.reach import reachable
from tests import records, toy


class Simulated:
    pushed_bytes = 0
    workdir = "/simulated"

    def __init__(self, device, cancel=None):
        self.device = device
        self.facts = DeviceFacts(abi="x86_64", unit=device.name, emulated=True)

    def health(self):
        return Health()

    def identity(self):
        return DeviceIdentity(unit=self.device.name, os="", libraries="", drivers="", variables="")

    def own_folders(self, parent):
        return []

    def close(self, *_):
        pass

    def __enter__(self):
        return self

    __exit__ = close


@contextmanager
def simulation():
    judgement = Judgement(metrics=records.metrics())

    def work(prepared, _leased):
        time.sleep(prepared.case.scenario.duration)
        return judgement

    with (
        patch("harness.devices.recovery.connect", Simulated),
        patch("harness.scheduler.fleet.survey.connect", Simulated),
        patch("harness.scheduler.observe.attempt.checked_run", work),
    ):
        yield


def host(path):
    from harness.scheduler.hosts.host import serve

    with simulation():
        serve("simulated", read_devices(path), load_shared())


@contextmanager
def served(path):
    """In a lab of many hosts, another process has the devices."""
    if not load_shared():
        yield
        return
    process = multiprocessing.get_context("spawn").Process(target=host, args=[path])
    process.start()
    try:
        while process.is_alive() and not reachable(path)["d0"].served_by:
            time.sleep(0.5)
        yield
    finally:
        process.terminate()
        process.join()


def measure(devices, each, seconds):
    """The share of the time that devices were busy, and the host's CPU seconds a case."""
    with tempfile.TemporaryDirectory() as scratch, simulation():
        folder = Path(scratch)
        os.environ["HARNESS_HOME"] = scratch
        entries = {f"d{n}": {"transport": "ssh", "host": f"d{n}.invalid"} for n in range(devices)}
        (folder / "devices.yaml").write_text(json.dumps({"devices": entries}))
        model = Model(name="toy", exports={"onnx": toy.model(folder)[1]}, shapes={"x": "1,16"})
        scenario = Scenario(name="sleep", duration=seconds)
        cases = [
            Case(device=name, model=model, scenario=scenario, repeat=n)
            for n in range(each)
            for name in entries
        ]
        settings = Settings(devices=folder / "devices.yaml", out=folder / "out")
        with served(settings.devices), open_session("benchmark", settings) as session:
            session.probe([cases[0].but(scenario=scenario.but(duration=0))])  # builds
            began, used = time.monotonic(), time.process_time()
            results = session.execute(cases)
            wall, cpu = time.monotonic() - began, time.process_time() - used
            assert {result.status for result in results} == {"pass"}
            assert len(session.store.briefs(session.run.id)) == len(cases)
    return each * seconds / wall, cpu / len(cases)


def main(devices=200, each=100, seconds=10):
    if load_shared():
        busy, _ = measure(int(devices), int(each), float(seconds))
        print(f"{devices} devices through Temporal, {each} cases each: {busy:.1%} busy")
        sys.exit(busy < 0.95)
    sizes = (int(devices) // 10, int(devices))
    with ProcessPoolExecutor(2) as pool:
        small, large = pool.map(measure, sizes, [int(each)] * 2, [float(seconds)] * 2)
    for size, (busy, cost) in zip(sizes, (small, large), strict=True):
        print(
            f"{size} devices, {size * int(each)} cases: {busy:.1%} busy, {cost * 1e3:.2f} ms a case"
        )
    print(f"a case costs {large[1] / small[1]:.2f} times as much at ten times the size")
    sys.exit(large[0] < 0.95)


if __name__ == "__main__":
    main(*sys.argv[1:])
