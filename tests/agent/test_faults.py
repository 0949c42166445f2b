import os

import pytest

from harness.config.reader import read
from harness.config.suites import SHIPPED
from harness.core.build import Capability
from harness.core.result import Outcome
from harness.core.scenario import DRIVER_FAULTS, Fault, Suite

SCENARIOS = read(SHIPPED / "faults.yaml", Suite).scenarios
REFUSED = {"rewrite", "cut", "missing", "unreadable", "descriptor-limit"}


def test_the_suite_has_every_fault():
    assert {fault for scenario in SCENARIOS for fault in scenario.faults} == set(Fault)


@pytest.mark.parametrize(
    "scenario",
    [each for each in SCENARIOS if DRIVER_FAULTS.isdisjoint(each.faults)],  # those need a driver
    ids=lambda each: each.name,
)
def test_each_fault_strikes_and_a_sound_runtime_recovers(rig, scenario):
    judgement = rig("slow", **scenario.model_dump(exclude={"duration", "options"}), duration=0.6)
    assert judgement.findings == ()
    if scenario.name == "unreadable" and os.geteuid() == 0:
        assert judgement.warnings == ("the fault unreadable did not take effect on this device",)
        assert judgement.inconclusive == ("fault",)
        return
    (note,) = judgement.notes
    assert note.endswith("; recovered")
    if scenario.name != "address-limit":  # which an allocation may or may not meet
        assert ("clean error" if scenario.name in REFUSED else "unaffected") in note


@pytest.mark.parametrize(
    ("lacks", "strict", "fails"),
    [([], False, True), ([Capability.CLEAN_ERRORS], False, False), (list(Capability), True, True)],
)
def test_an_abort_is_judged_by_what_the_build_declares(rig, lacks, strict, fails):
    judgement = rig("aborts", faults=["cut"], reload_every=1, lacks=lacks, strict=strict)
    assert judgement.outcome == (Outcome.CRASHED if fails else Outcome.WARNING)
    assert [each.kind for each in judgement.findings] == ["model-truncated"] * fails
    assert judgement.notes[0].endswith("; recovered")
    assert judgement.metrics.failed_processes == judgement.metrics.failed_loads > 0


def test_a_runtime_that_stays_broken_has_not_recovered(rig):
    judgement = rig("stays-broken", faults=["missing"], reload_every=1)
    assert [each.kind for each in judgement.findings] == ["no-recovery"]


def test_no_fault_touches_a_private_copy_or_the_staged_file(rig):
    assert rig("aborts", faults=["cut"], reload_every=1, private_copy=True).findings == ()
    assert rig("aborts").outcome == Outcome.WORKS


def test_an_error_under_a_harmless_fault_fails(rig):
    judgement = rig("error", 3, faults=["replace"], reload_every=1)
    assert judgement.findings[0].message.startswith("under replace, an error in an inference")
