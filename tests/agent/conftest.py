import sys
from pathlib import Path

import numpy as np
import pytest

from harness.agent.execute import execute
from harness.agent.shells import native_worker, python_worker
from harness.analysis.judge import judge
from harness.core.build import Capability
from harness.core.device import Device
from harness.core.result import Provenance
from harness.core.scenario import Scenario
from harness.core.tolerance import Tolerance
from harness.core.workload import Sample, Workload
from harness.devices.connect import connect
from harness.scheduler.result import result_of
from tests import records

DOUBLING = [np.arange(12, dtype=np.float32).reshape(3, 4) + 20 * number for number in range(5)]


class Rig:
    """Runs scenarios through the real agent: on doubler.c, or on the Python backend given."""

    def __init__(self, connection, folder):
        self.connection, self.folder = connection, folder
        self.model = folder / "a model.bin"
        self.model.write_text("x" * 100_000 + ".")
        self.workload = self.samples([({"x": x}, [2 * x]) for x in DOUBLING])

    def samples(self, pairs):
        def saved(array):
            path = self.folder / f"{len(list(self.folder.iterdir()))}.npy"
            np.save(path, array)
            return path

        samples = [
            Sample(
                name=f"sample-{number}",
                inputs={name: saved(array) for name, array in inputs.items()},
                goldens=tuple(map(saved, goldens)),
            )
            for number, (inputs, goldens) in enumerate(pairs)
        ]
        return Workload(samples=samples, golden_source="test", tolerance=Tolerance())

    def job(self, defect="", at=0, *, backend=None, lacks=(), **scenario):
        if backend:
            (self.folder / "backend.py").write_text(backend)
            worker = python_worker(self.folder / "backend.py", sys.executable)
        else:
            source = Path(__file__).with_name("doubler.c")
            worker = native_worker("doubler", self.connection.facts.abi, [source])
        options = {"defect": defect, "at": str(at)}
        fields = {"name": "test", "options": options, "checks": (), **scenario}
        return records.prepared(
            worker, self.model, self.workload, Scenario(**fields), set(Capability) - set(lacks)
        )

    def observe(self, prepared, **keywords):
        return execute(self.connection, prepared, self.folder / "case", **keywords)

    def judge(self, prepared, **keywords):
        seen, case = self.observe(prepared, **keywords), prepared.case
        judgement = judge(seen, case, prepared.build.capabilities, prepared.place)
        return result_of(case, Provenance(), judgement)

    def __call__(self, *arguments, **keywords):
        return self.judge(self.job(*arguments, **keywords))


@pytest.fixture
def rig_on(tmp_path):
    return lambda connection: Rig(connection, tmp_path)


@pytest.fixture
def rig(rig_on):
    with connect(Device(name="local", transport="local")) as connection:
        yield rig_on(connection)


@pytest.fixture(autouse=True)
def asking_soon(monkeypatch):
    """A vanished agent is noticed sooner. Asking after a live one does no harm."""
    monkeypatch.setattr("harness.agent.execute._QUIET", 0.3)
