import json
import threading
from itertools import groupby
from types import SimpleNamespace

import pytest

from harness.campaigns.bench import rounds
from harness.campaigns.bench.pinning import cores
from harness.campaigns.bench.sweep import Sweep
from harness.core.device import Health
from harness.core.errors import LabError, UsageError
from harness.store import journal
from tests import toy
from tests.records import case, metrics, result

LOCAL = ("bench", "--device", "local", "--json")


def test_a_build_against_itself_takes_turns_and_is_two_cases(in_process, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.campaigns.bench.run.TURN", rounds.TURN.but(duration=0.01))
    builds = ("--build", "intree") * 2
    done = in_process(*LOCAL, "--model", "ocr_rec", *builds, "--rounds", "8", "--out", "run")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert len(summary["cases"]) == 2
    for entry, figures in zip(summary["cases"], summary["bench"], strict=True):
        assert entry["checked"] == entry["inferences"]
        assert entry["process_starts"] == 9 and len(figures["starts_ms"]) == 8
        assert entry["latency_ms"]["p50"] == figures["medians"]["latency"]
    assert sum(each["share"] for each in summary["bench"][0]["operators"]) == pytest.approx(1)
    assert summary["bench"][1]["ratios"]["latency"]["pairs"] == 8
    starts = journal.read(tmp_path / "run").results
    assert [start.case.scenario.name for start in starts] == ["bench", "bench-2"] * 9
    assert all(len(start.case.scenario.cpus) == 1 for start in starts)

    assert in_process("report", "run").returncode == 0
    assert json.loads((tmp_path / "run/summary.json").read_text()) == summary


def test_a_wrong_build_fails_and_is_not_timed(in_process, tmp_path):
    done = in_process(*LOCAL, *toy.model(tmp_path), *toy.backend(tmp_path, "y += 1"))
    (entry,) = json.loads(done.stdout)["cases"]
    assert (done.returncode, entry["status"], entry["latency_ms"]["p50"]) == (1, "fail", None)


class Phone:
    """Stands in for a session, with a phone that warms and cools as it is told."""

    def __init__(self, milliseconds, celsius=()):
        self._milliseconds, self._celsius = milliseconds, iter(celsius)
        self.scheduler = self
        self.cancel = threading.Event()
        self.events = []

    def facts(self, _device):
        return SimpleNamespace(android=True)

    def ask(self, _device, question):
        return question(self)

    def health(self):
        self.events.append(celsius := next(self._celsius, 30))
        return Health(battery_celsius=celsius)

    def execute(self, cases):
        self.events.append("round")
        return [result(metrics=metrics(self._milliseconds(each))).but(case=each) for each in cases]


PAIR = [case(build="a"), case(build="b")]


def test_rounds_go_on_only_while_the_interval_is_wide():
    def noisy(start):
        return 10 + (start.build == "b") * (start.repeat % 7 - 3) / 5

    effort = rounds.Effort(cpus="any")
    assert len(rounds.interleave(Phone(lambda _: 10), PAIR, effort)[0]) == 1 + 8
    assert 30 < len(rounds.interleave(Phone(noisy), PAIR, effort)[0]) < 200


def test_a_hot_phone_is_waited_for(monkeypatch):
    monkeypatch.setattr(rounds, "_REST_POLL_SECONDS", 0)
    phone = Phone(lambda _: 10, celsius=[41, 39, 37])
    rounds.interleave(phone, PAIR, rounds.Effort(rounds=1, cpus="any"))
    assert [event for event, _ in groupby(phone.events)] == ["round", 41, 39, 37, "round"]


def test_a_phone_that_stays_hot_is_not_timed(monkeypatch):
    monkeypatch.setattr(rounds, "_REST_SECONDS", -1)
    with pytest.raises(LabError, match="41 °C"):
        rounds.interleave(Phone(lambda _: 10, celsius=[41]), PAIR, rounds.Effort(cpus="any"))


def test_a_sweep_gives_each_setting_its_own_case():
    sweep = Sweep.of(["threads=1,2", "size=224,48x320", "power-mode=high,low"])
    cases = list(sweep.over(case(), {"x": (1, 3, 10, 10)}))
    assert len({each.id for each in cases}) == 8
    assert {each.shapes["x"] for each in cases} == {(1, 3, 224, 224), (1, 3, 48, 320)}
    assert cases[1].scenario.options == {"power_mode": "low"}


@pytest.mark.parametrize(
    ("flag", "words"),
    [("thread=1", 'mean "threads"'), ("size", "no values"), ("threads=0", "greater than 0")],
)
def test_a_mistaken_sweep_is_named(flag, words):
    with pytest.raises(UsageError, match=words):
        Sweep.of([flag])


def test_cores_are_spelt_as_the_kernel_spells_them():
    assert cores("0,4-7") == (0, 4, 5, 6, 7)
    for wrong in ("7-4", "big", ""):
        with pytest.raises(UsageError, match="--cpus"):
            cores(wrong)
