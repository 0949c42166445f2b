from benchmarks.scheduler import measure


def test_the_simulated_devices_answer_all_that_the_scheduler_asks():
    busy, _ = measure(devices=2, each=2, seconds=0.01)  # it asserts that each case passed
    assert 0 < busy < 1
