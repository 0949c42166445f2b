import random

from harness.analysis.detectors import DetectorInput
from harness.analysis.detectors.slowdown import detect, is_slowing
from harness.analysis.histograms import bounds
from harness.core.observation import Control, Histogram, Observation, Tick
from harness.core.scenario import Check, Scenario

CHECKS = (Check.SLOWDOWN,)
FAST = 1024  # a bucket near 2 ms; 64 buckets on, a call takes twice as long
CREEPING = range(FAST, FAST + 80, 2)


def detect_slowdown(observation, checks):
    return detect(DetectorInput(observation, Scenario(name="test", duration=1, checks=checks)))


def observed(buckets, *, aged=None, fresh=None, clock=lambda _: None):
    ticks = [
        Tick(
            phase="load",
            span=1,
            latency=Histogram(min=bounds(at)[0], max=bounds(at)[1], buckets=[(at, 20)]),
            kilohertz=clock(at),
        )
        for at in buckets
    ]
    turns = [(False, aged), (True, fresh)] * 10 if aged else []
    controls = [Control(call="run", fresh=twin, took=ms * 1_000_000) for twin, ms in turns]
    return Observation(ticks=ticks, controls=controls)


def test_only_a_rise_calls_for_a_fresh_worker():
    assert is_slowing(observed(CREEPING), CHECKS)
    assert is_slowing(observed([FAST] + [FAST + 64] * 50), CHECKS)
    assert not is_slowing(observed(reversed(CREEPING)), CHECKS)
    assert not is_slowing(observed([FAST] * 20 + [FAST + 64] * 5 + [FAST] * 20), CHECKS)


def test_a_worker_slower_than_its_fresh_twin_is_at_fault():
    (finding,) = detect_slowdown(observed(CREEPING, aged=4, fresh=2), CHECKS).findings
    assert "the aged one took 4 ms at best and the fresh one 2 ms" in finding.message


def test_a_busy_device_is_no_finding():
    detection = detect_slowdown(observed(CREEPING, aged=4, fresh=4), CHECKS)
    assert (detection.findings, detection.warnings) == ((), ())
    assert "the device was busy or hot" in detection.notes[0]


def test_heavy_noise_neither_hides_a_slowdown_nor_makes_one():
    chance = random.Random(0)

    def found(aged_ms):
        turns = [
            Control(call="run", fresh=fresh, took=int(1e6 * (ms + max(chance.gauss(2, 6), 0))))
            for fresh, ms in [(False, aged_ms), (True, 2)] * 64
        ]
        return len(detect_slowdown(observed(CREEPING).but(controls=turns), CHECKS).findings)

    assert sum(found(2.6) for _ in range(40)) == 40
    assert sum(found(2) for _ in range(40)) == 0


def test_throttling_is_a_warning():
    hot = observed(CREEPING, aged=4, fresh=4, clock=lambda at: 2.4e6 if at < 1060 else 1.2e6)
    detection = detect_slowdown(hot, CHECKS)
    assert detection.findings == ()
    assert "throttled its clock from 2400 to 1200 MHz" in detection.warnings[0]


def test_a_rise_that_was_not_compared_or_too_few_calls_are_inconclusive():
    assert detect_slowdown(observed(CREEPING), CHECKS).inconclusive == ("slowdown",)
    assert detect_slowdown(observed([FAST]), CHECKS).inconclusive == ("slowdown",)


def test_turns_that_were_not_on_the_same_cores_prove_nothing():
    seen = observed(CREEPING, aged=4, fresh=2)
    seen = seen.but(controls=[each.but(pinned=False) for each in seen.controls])
    detection = detect_slowdown(seen, CHECKS)
    assert (detection.findings, detection.inconclusive) == ((), ("slowdown",))
