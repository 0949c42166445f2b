"""Under a fault the engine gives a right answer or a clean error, and then recovers."""

import threading
from collections import Counter
from contextlib import contextmanager
from itertools import cycle

import numpy as np
import pytest

from harness.runtime.opt.build import GraphBuilder
from tests.runtime import nb_bytes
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


def constant_model(value):
    builder = GraphBuilder()
    y = builder.add("MatMul", builder.input("x", (1, 256)), np.full((256, 256), value))
    return nb_bytes.write(builder.finish(y), "0.2")


@contextmanager
def rewritten(path, versions):
    """Truncates and rewrites the file in place, over and over."""
    stop = threading.Event()

    def rewrite():
        with path.open("wb", buffering=0) as file:
            for turn, data in enumerate(cycle(versions)):
                if turn % 3 == 0:
                    file.truncate(0)
                file.seek(0)
                for at in range(0, len(data), 4096):
                    file.write(data[at : at + 4096])
                if stop.wait(0.001):
                    return

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def test_a_file_rewritten_during_loads_gives_one_whole_version_or_a_clean_error(start):
    outcomes = Counter()
    versions = [constant_model(1.0), constant_model(2.0)]
    with start("host") as engine, rewritten(engine.folder / "live.nb", versions):
        while outcomes[Status.OK] < 20 or outcomes.total() - outcomes[Status.OK] < 20:
            try:
                engine.ask("load", "best", 1, "live.nb")
                [y] = engine.run(np.ones((1, 256), np.float32))
                assert set(y.flat) in ({256}, {512})
                outcomes[Status.OK] += 1
            except EngineError as error:
                assert error.status.name in ("MODEL_TRUNCATED", "MODEL_CORRUPT", "MODEL_MISSING")
                outcomes[error.status] += 1


def test_a_retry_waits_for_the_writer_but_not_for_ever(engine):
    path = engine.folder / "live.nb"
    path.write_bytes(small_file()[:100])
    engine.ask("load-retries", 2)
    with pytest.raises(EngineError, match="truncated"):
        engine.ask("load", "best", 1, path.name)
    engine.ask("load-retries", 100)
    threading.Timer(0.05, path.write_bytes, [small_file()]).start()
    engine.ask("load", "best", 1, path.name)
    assert is_right(engine.run(X))
