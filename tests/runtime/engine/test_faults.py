"""Under a fault the engine gives a right answer or a clean error, and then recovers."""

import pytest

from tests.runtime.engine.driver import EngineError, Status
from tests.runtime.engine.files import X, is_right, small_file


def test_any_one_allocation_may_fail(engine):
    def calls():
        yield lambda: engine.load(small_file(), threads=2)
        yield lambda: engine.ask("clone")
        yield lambda: engine.run(X[..., 1:])
        yield lambda: engine.run(X)

    for call in calls():
        call()
    count = int(engine.ask("allocations"))
    assert count > 50
    for doomed in range(count):
        engine.ask("fail-allocation", doomed)
        failures = []
        for call in calls():
            try:
                outputs = call()
            except EngineError as error:
                failures.append(error.status)
                outputs = call()
        assert failures == [Status.OUT_OF_MEMORY], doomed
        assert is_right(outputs)


def test_descriptor_exhaustion_is_a_clean_error(start):
    with start("host") as engine:
        engine.ask("limit-descriptors", 3)
        with pytest.raises(EngineError, match=r"MODEL_UNREADABLE.*cannot open.*descriptors"):
            engine.load(small_file())
        engine.ask("limit-descriptors", 4)
        for _ in range(3):  # With one to spare, a leak would show at once.
            with pytest.raises(EngineError, match="truncated"):
                engine.load(small_file()[:100])
            engine.load(small_file())
        assert is_right(engine.run(X))


def test_an_address_space_limit_is_a_clean_error(start):
    with start("host") as engine:
        engine.ask("limit-address-space", 8 << 20)
        with pytest.raises(EngineError, match="OUT_OF_THREADS: cannot start a thread"):
            engine.load(small_file(), threads=64)
        engine.load(small_file(), threads=2)
        with pytest.raises(EngineError, match="OUT_OF_MEMORY: out of memory: cannot allocate"):
            engine.run(X.repeat(64, 2).repeat(64, 3))
        assert is_right(engine.run(X))
