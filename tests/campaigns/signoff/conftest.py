"""A team's project, small enough that a sign-off of it takes a fraction of a second."""

import pytest

from harness.campaigns.session import Settings
from harness.campaigns.signoff.campaign import signoff
from harness.campaigns.stress import stress
from harness.campaigns.target import Target
from tests import toy

POLICY = "devices: dut\nmodels: toy\nsuites: brief.yaml\n"
MODEL = "{source: toy.onnx, shapes: {x: [1, 16]}%s}"
BACKEND = """
import os, sys
HERE = os.path.dirname(__file__)
{start}

class Predictor:
    def __init__(self, options):
        self.options, self.place = options, options["place"]

    def run(self, inputs):
        y = 2 * inputs["x"] + 1
        {defect}
        return [y]

def load(path, options):
    {load}
    return Predictor(options)
"""


class Project:
    spec = "python:rt/backend.py"

    def __init__(self, folder):
        self.folder = folder
        toy.model(folder)
        self.backend()
        self.catalog()
        self.devices()
        self.write("policy.yaml", POLICY)
        self.write("brief.yaml", "duration: 0\nscenarios: [{name: steady, checks: []}]")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def backend(self, defect="", *, start="", load="", folder="rt"):
        self.write(f"{folder}/backend.py", BACKEND.format(start=start, defect=defect, load=load))
        return f"python:{folder}/backend.py"

    def catalog(self, more="", others=""):
        self.write("catalog.yaml", f"models:\n  toy: {MODEL % more}\n{others}")

    def devices(self, more=""):
        entries = f"  dut: {{transport: local{more}}}\n  spare: {{transport: local}}\n"
        self.write("devices.yaml", f"devices:\n{entries}")

    def policy(self, more):
        self.write("policy.yaml", POLICY + more)

    def stress(self, scenario="", *, device="dut", model="toy", **target):
        self.write("other.yaml", f"duration: 0\nscenarios: [{{name: other, {scenario}}}]")
        aim = Target(device=[device], model=model, build=self.spec, **target)
        return stress(aim, Settings(), suite="other.yaml")

    def sign_off(self, spec=None, **options):
        """The `Signoff`. Its run is `self.record`."""
        settings = Settings(out=options.pop("out", None))
        self.record = signoff(spec or self.spec, settings, policy="policy.yaml", **options)
        return self.record.details

    def judge(self, spec=None, **options):
        return self.sign_off(spec, run_missing=False, **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture
def new_project():
    return Project
