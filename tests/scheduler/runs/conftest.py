import json
import os
import signal
import time

import pytest

from tests import forked, toy

SUITE = """
scenarios:
  - {name: first, duration: 0.05s, checks: []}
  - {name: second, duration: %s, checks: []}
"""


class Project:
    """A folder with a toy model, a backend and a suite of two scenarios."""

    def __init__(self, folder, cli):
        self.folder, self.cli = folder, cli
        self._mood = folder / "mood"
        self.behave("right")
        defect = f"y += open({str(self._mood)!r}).read() == 'wrong'"
        toy.backend(folder, defect)
        self.flags = ["--device", "local", *toy.model(folder), "--build", "python:backend.py"]

    def behave(self, mood):
        """The backend reads this as data, so it is the same build in either mood."""
        self._mood.write_text(mood)

    def stress(self, *more):
        return self.cli("stress", *self.flags, "--scenario", "steady", "--duration", "0", *more)

    def start(self, *more, seconds="60s"):
        (self.folder / "suite.yaml").write_text(SUITE % seconds)
        return forked.start(["stress", *self.flags, "--suite", "suite.yaml", *more], self.folder)

    def wait_for(self, child, pattern, text=""):
        deadline = time.monotonic() + 120
        while not any(text in path.read_text() for path in self.folder.glob(pattern)):
            assert child.is_alive() and time.monotonic() < deadline
            time.sleep(0.01)

    def kill(self, child):
        os.killpg(child.pid, signal.SIGKILL)
        child.join()

    def summary(self, folder):
        return json.loads((self.folder / folder / "summary.json").read_text())


@pytest.fixture
def project(tmp_path, cli):
    return Project(tmp_path, cli)
