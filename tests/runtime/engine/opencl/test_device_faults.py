"""Under a fault the back end gives a right answer or a clean error, recovers, and leaks nothing."""

from collections import Counter
from pathlib import Path

import pytest

from harness.runtime.opt.places import BUFFER, HALF, IMAGE
from tests.opencl_drivers import DRIVERS
from tests.runtime.engine.driver import EngineError, Status
from tests.runtime.engine.files import X, small_graph
from tests.runtime.engine.fuzzing import fuzz
from tests.runtime.engine.opencl.graphs import answers_rightly, classifier


@pytest.fixture
def engine(start_on):
    with start_on() as driver:
        yield driver
        driver.load(small_graph())
        assert driver.ask("shim", "memory_objects") == "0"


def failures_of_a_round(engine):
    """A load, a clone and runs of two shapes. What fails must work at the second try."""
    failures = []
    for call in (
        lambda: engine.load(classifier()),
        lambda: engine.ask("clone"),
        lambda: engine.run(X[..., 1:]),
        lambda: answers_rightly(engine) or pytest.fail("a wrong answer"),
    ):
        try:
            call()
        except EngineError as error:
            failures.append(error)
            call()
    return failures


def test_any_one_call_to_the_driver_may_fail(engine):
    assert not failures_of_a_round(engine)
    statuses = Counter()
    for doomed in range(int(engine.ask("shim", "calls"))):
        engine.ask("shim", "calls", 0)
        engine.ask("shim", "doomed_call", doomed)
        [error] = failures_of_a_round(engine)
        assert "opencl: cl" in error.message
        statuses[error.status] += 1
    assert set(statuses) == {Status.OUT_OF_MEMORY, Status.DEVICE_FAILED}


def test_any_one_allocation_may_fail(engine):
    assert not failures_of_a_round(engine)
    for doomed in range(int(engine.ask("allocations"))):
        engine.ask("fail-allocation", doomed)
        assert [error.status for error in failures_of_a_round(engine)] == [Status.OUT_OF_MEMORY]


def test_a_failed_run_leaves_no_outputs(engine):
    engine.load(classifier())
    assert answers_rightly(engine)
    engine.ask("shim", "doomed_call", engine.ask("shim", "calls"))
    with pytest.raises(EngineError, match="DEVICE_FAILED: opencl: clEnqueueWriteImage failed"):
        engine.ask("run")
    with pytest.raises(EngineError, match="only after a successful run"):
        engine.output(0)


def test_only_its_whole_size_limits_a_tensor_in_an_image(engine):
    engine.ask("shim", "image_rows", 32)
    engine.load(classifier())
    assert answers_rightly(engine, X[:, :, :3].repeat(2500, 3))  # 17,500 wide
    with pytest.raises(EngineError, match=r"OUT_OF_MEMORY.*the device's largest has 262144"):
        engine.run(X.repeat(2500, 3))
    assert answers_rightly(engine)


def test_no_mutated_or_misplaced_file_crashes_the_engine(engine):
    outcomes = fuzz(engine, seed=0, count=250, places=(IMAGE, HALF, BUFFER))
    for status in (Status.MODEL_CORRUPT, Status.UNSUPPORTED, Status.INPUT_MISMATCH, Status.OK):
        assert outcomes[status] > 10


@pytest.mark.parametrize("driver", DRIVERS)
def test_clones_agree_across_threads_and_churn_leaves_nothing_behind(start_on, driver):
    def churn():
        for _ in range(2):
            engine.load(classifier())
            assert answers_rightly(engine)
            assert engine.ask("race") == "0"
        held = (len(list(Path(f"/proc/{engine.pid}/{it}").iterdir())) for it in ("fd", "task"))
        return [*held, engine.ask("shim", "memory_objects")]

    with start_on(driver) as engine:
        assert churn() == churn()


def test_a_profile_times_the_operators_on_the_device(engine):
    engine.ask("profile", 1)
    engine.load(classifier())
    assert answers_rightly(engine)
    op, runs, nanoseconds = engine.ask("timing", 1).split()
    assert (op, runs) == ("Conv", "1")
    assert int(nanoseconds) > 0
