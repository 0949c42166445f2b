import sys

import pytest

from harness.analysis import detectors
from harness.analysis.detectors.failures import explain
from harness.analysis.judge import judge
from harness.core.build import PlaceTraits
from harness.core.observation import Failure, Observation
from tests import records

NEW = """
from harness.analysis.detectors import Detection
from harness.core.finding import Finding
ORDER = 25
def detect(given):
    return Detection(findings=[Finding(kind="chatty", message=given.observation.log)])
"""


def test_a_detector_is_one_new_file(tmp_path, monkeypatch):
    (tmp_path / "chatter.py").write_text(NEW)
    monkeypatch.setattr(detectors, "__path__", [*detectors.__path__, str(tmp_path)])
    monkeypatch.setattr("harness.analysis.judge.detectors", detectors.detectors.__wrapped__)
    death = Failure(kind="death", phase="load", call="run", signal=11)
    seen = Observation(log="hello", failures=[death])
    judgement = judge(seen, records.case(), frozenset(), PlaceTraits())
    del sys.modules[f"{detectors.__name__}.chatter"]
    assert [each.kind for each in judgement.findings] == ["chatty", "native-crash"]


@pytest.mark.parametrize(
    ("number", "name"), [(7, "SIGBUS"), (10, "SIGUSR1"), (31, "SIGSYS"), (40, "signal 40")]
)
def test_a_signal_has_linuxs_name_on_any_host(monkeypatch, number, name):
    monkeypatch.delattr("signal.Signals")  # on macOS, 7 is SIGEMT and 10 is SIGBUS
    failure = Failure(kind="death", phase="load", call="run", signal=number)
    assert f"died of {name} in" in explain(failure).message
