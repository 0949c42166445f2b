"""Habits of real phones: limits that cannot be read, and cores that differ or are offline."""

import os

import pytest

from harness.agent.selftest import self_test
from harness.core.errors import LabError
from harness.devices.connect import connect

OFFLINE = 1000

SLOWING = """
import os, time
class Slowing:
    calls = 0
    def run(self, inputs):
        self.calls += 1
        time.sleep(self.calls / 50_000)
        with open({notes!r}, "a") as notes:
            print(os.getpid(), *os.sched_getaffinity(0), file=notes)
        return [2 * inputs["x"]]
def load(path, options):
    return Slowing()
"""


@pytest.fixture
def quirky(lab, rig_on):
    with connect(lab["quirky-phone"]) as connection:
        yield rig_on(connection)


def test_the_self_test_holds_on_a_phone(quirky):
    holds = self_test(quirky.connection)
    assert len(holds) == 8
    assert all(holds.values())


def test_limits_take_effect_and_are_lifted_where_prlimit_is_refused(quirky):
    faults = ["descriptor-limit", "write-limit", "address-limit"]
    result = quirky(faults=faults, reload_every=1, lanes=2, duration=0.1)
    assert (result.findings, result.warnings, result.inconclusive) == ((), (), ())
    assert "clean error" in result.notes[0]
    assert result.notes[0].endswith("; recovered")


def test_the_fastest_core_stands_in_for_one_that_is_offline(quirky):
    seen = quirky.observe(quirky.job(cpus=[OFFLINE], spare_cpus=True))
    assert (seen.ending, seen.cores) == ("done", quirky.connection.facts.cpus[:1])
    assert seen.cores == (min(os.sched_getaffinity(0)),)  # and not the last


def test_a_stand_in_is_reported_and_named_cores_get_none(rig):
    (warning,) = rig(cpus=[OFFLINE], spare_cpus=True).warnings
    assert warning.endswith(f"and not on [{OFFLINE}]")
    with pytest.raises(LabError, match="cpus") as raised:
        rig(cpus=[OFFLINE])
    assert raised.value.kind == "cpus-missing"


def test_an_aged_worker_and_its_twin_are_compared_on_one_core(rig):
    notes = rig.folder / "notes"
    seen = rig.observe(
        rig.job(backend=SLOWING.format(notes=str(notes)), duration=0.8, checks=["slowdown"])
    )
    turns = sum(each.pinned for each in seen.controls)
    assert turns >= 16
    last = [line.split() for line in notes.read_text().splitlines()[-turns:]]
    assert len({pid for pid, *_ in last}) == 2
    assert {tuple(cores) for _, *cores in last} == {(str(rig.connection.facts.cpus[0]),)}
