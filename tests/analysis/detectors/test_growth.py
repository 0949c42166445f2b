import random

import pytest

from harness.analysis.detectors import DetectorInput
from harness.analysis.detectors.growth import detect, is_growing
from harness.core.observation import Observation, Usage
from harness.core.scenario import Check, Scenario

MB = 1_000_000
ALL = tuple(Check)


def detect_growth(observation, checks):
    return detect(DetectorInput(observation, Scenario(name="test", duration=1, checks=checks)))


def observed(total=1000, **curves):
    flat = {"resident": 50 * MB, "mapped": 900 * MB, "descriptors": 9, "threads": 3, "files": 1}

    def reading(n):
        values = {name: base + int(curves.get(name, lambda _: 0)(n)) for name, base in flat.items()}
        return Usage(worker=0, inferences=n, loads=1 + n // 10, **values)

    return Observation(usage=[reading(n) for n in range(1, total + 1, max(total // 100, 1))])


def kinds(observation):
    return [finding.kind for finding in detect_growth(observation, ALL).findings]


@pytest.mark.parametrize(
    ("curves", "kind"),
    [
        ({"resident": lambda n: 600 * n}, "memory-leak"),
        ({"resident": lambda n: n // 100 * MB}, "memory-leak"),
        ({"resident": lambda n: 20_000 * n + random.Random(n).random() * MB}, "memory-leak"),
        ({"mapped": lambda n: n * MB}, "memory-leak"),
        ({"descriptors": lambda n: n // 100}, "descriptor-leak"),
        ({"threads": lambda n: n, "mapped": lambda n: 8 * MB * n}, "thread-leak"),
    ],
)
def test_steady_growth_is_named_by_what_grows(curves, kind):
    assert kinds(observed(**curves)) == [kind]


@pytest.mark.parametrize(
    "curve",
    [
        lambda n: min(n, 200) * MB,
        lambda n: min(n, 700) * MB,
        lambda n: 80 * MB * (n > 900),
        lambda n: n % 70 * MB,
        lambda n: 50 * n,
    ],
    ids=["warm-up", "a pool that stops", "one step", "a sawtooth", "too little to tell"],
)
def test_what_does_not_keep_growing_is_no_leak(curve):
    assert kinds(observed(resident=curve)) == []


def test_noise_is_no_leak():
    chance = random.Random(0)
    assert not any(kinds(observed(resident=lambda _: chance.random() * 9 * MB)) for _ in range(300))


def test_the_rate_is_given_per_load_and_per_inference():
    (finding,) = detect_growth(observed(resident=lambda n: 2000 * n), ALL).findings
    assert "20.0 kB a load, or 2.00 kB an inference" in finding.message


def test_a_pool_that_is_still_filling_asks_for_overtime_and_a_full_one_does_not():
    def pool(n):
        return min(n, 800) * MB

    assert is_growing(observed(1000, resident=pool), ALL)
    assert not is_growing(observed(2000, resident=pool), ALL)


def test_too_few_or_unreadable_readings_are_inconclusive():
    assert len(detect_growth(observed(10), ALL).inconclusive) == 4
    blind = Observation(usage=[each.but(descriptors=None) for each in observed().usage])
    assert detect_growth(blind, ALL).inconclusive == ("descriptor-leak",)


def doubling(until):
    return lambda n: 1000 * min(2 ** int(n).bit_length(), until)


def test_growth_in_ever_rarer_steps_is_a_leak_until_it_stops():
    def found(until):
        work = sorted({int(1.06**power) for power in range(170)})
        usage = [
            Usage(worker=0, inferences=n, loads=1, resident=10**7 + doubling(until)(n))
            for n in work
        ]
        return [each.message for each in detect_growth(Observation(usage=usage), ALL).findings]

    (message,) = found(until=10**9)
    assert "ever rarer steps" in message
    assert found(until=4096) == []


@pytest.mark.parametrize(
    ("slab", "leaks"),
    [(lambda step: MB, True), (lambda step: 64 * MB * 0.7**step, False)],
    ids=["equal steps", "steps that die away"],
)
def test_rarer_steps_are_a_leak_unless_they_shrink(slab, leaks):
    work = sorted({int(1.06**power) for power in range(150)})
    held = [10**7 + int(sum(map(slab, range(n.bit_length())))) for n in work]
    usage = [
        Usage(worker=0, inferences=n, loads=1, resident=it)
        for n, it in zip(work, held, strict=True)
    ]
    assert kinds(Observation(usage=usage)) == ["memory-leak"] * leaks


def test_a_high_water_mark_that_rises_at_random_moments_is_no_leak():
    records = (9, 14, 60, 95, 410, 1300)
    usage = [
        Usage(worker=0, inferences=n, loads=1, resident=10**7 + MB * sum(n >= it for it in records))
        for n in sorted({int(1.06**power) for power in range(135)})
    ]
    assert kinds(Observation(usage=usage)) == []


@pytest.mark.parametrize(
    ("base", "held", "leaks"),
    [
        (100 * MB, lambda shapes: 100_000 * shapes, True),
        (3 * MB, lambda shapes: 4000 * shapes, True),
        (60 * MB, lambda shapes: 4000 * shapes, False),  # nobody would notice
        (3 * MB, lambda shapes: min(shapes, 300) * MB, False),
    ],
)
def test_growth_with_new_shapes_counts_though_it_ends_with_them(base, held, leaks):
    usage = [
        Usage(worker=0, inferences=n, loads=1, new_shapes=shapes, resident=base + held(shapes))
        for n in range(1, 9000, 20)
        for shapes in [min(max(n - 2000, 0), 700)]
    ]
    found = detect_growth(Observation(usage=usage), ALL).findings
    assert ["a new shape" in each.message for each in found] == [True] * leaks


def test_growth_with_new_shapes_shows_on_a_device_that_soon_uses_them_up():
    """There, many plain calls pass between the last new shape and the next reading."""
    during = [(6000 + n, n) for n in sorted({int(1.06**power) for power in range(114)})]
    readings = [*((n, 0) for n in range(1, 6000, 300)), *during, (7500, 757), (8000, 757)]
    usage = [
        Usage(worker=0, inferences=n, loads=1, new_shapes=shapes, resident=MB + shapes * 128_000)
        for n, shapes in readings
    ]
    assert kinds(Observation(usage=usage)) == ["memory-leak"]


@pytest.mark.parametrize(("shapes", "overtime"), [(0, False), (12, True), (30, False)])
def test_a_slow_model_gets_overtime_to_meet_enough_new_shapes(shapes, overtime):
    usage = [
        Usage(worker=0, inferences=n, loads=1, new_shapes=max(n - 8, 0), resident=100 * MB)
        for n in range(1, 9 + shapes)
    ]
    assert is_growing(Observation(usage=usage), ALL) == overtime


def test_a_pool_that_any_call_fills_is_not_put_down_to_new_shapes():
    usage = [
        Usage(worker=0, inferences=n, loads=1, new_shapes=max(n - 100, 0), resident=n * 64_000)
        for n in range(1, 400, 4)
    ]
    assert kinds(Observation(usage=usage)) == []
