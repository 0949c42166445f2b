import sys
from pathlib import Path

import numpy as np
import pytest

from harness.agent.execute import execute
from harness.agent.job import Job
from harness.agent.shells import native_worker, python_worker
from harness.analysis.judge import judge
from harness.core.build import Capability
from harness.core.device import Device
from harness.core.model import Sample, Tolerance, Workload
from harness.core.scenario import Scenario
from harness.devices.connect import connect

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
        return Job(
            worker=worker,
            artifact=self.model,
            workload=self.workload,
            scenario=Scenario(**{"name": "test", "options": options, "checks": (), **scenario}),
            capabilities=set(Capability) - set(lacks),
        )

    def observe(self, job, **keywords):
        return execute(self.connection, job, self.folder / "case", **keywords)

    def judge(self, job, **keywords):
        return judge(self.observe(job, **keywords), job.scenario, job.capabilities)

    def __call__(self, *arguments, **keywords):
        return self.judge(self.job(*arguments, **keywords))


@pytest.fixture
def rig_on(tmp_path):
    return lambda connection: Rig(connection, tmp_path)


@pytest.fixture
def rig(rig_on):
    with connect(Device(name="local", transport="local")) as connection:
        yield rig_on(connection)
