"""Compiled kernels go from one process to the next, and no driver sees a binary that is unsound."""

import pytest

from tests.runtime.engine.driver import EngineError
from tests.runtime.engine.opencl.graphs import answers_rightly, classifier


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.hcc"


@pytest.fixture
def use(start_on, path):
    """Gives a new process's cache state, programs from text and from binaries, and notices."""

    def once(driver="pocl", *commands):
        with start_on(driver) as engine:
            for command in (f"cache {path}", *commands):
                engine.ask(command)
            engine.load(classifier())
            assert answers_rightly(engine)
            counts = (int(engine.ask("shim", name)) for name in ("compilations", "binaries"))
            return engine.ask("cache-state"), *counts, "\n".join(engine.notices())

    return once


def test_the_next_process_compiles_nothing_and_no_driver_sees_the_binaries_of_another(use):
    assert use("pocl")[:3] == ("built", 2, 0)
    assert use("pocl", "cache-required 1")[:3] == ("used", 0, 2)
    *outcome, notices = use("rusticl")
    assert outcome == ["rebuilt", 2, 0]
    assert "cache mismatch: " in notices
    assert use("rusticl")[:3] == ("used", 0, 2)


def test_a_truncated_cache_never_reaches_the_driver(use, path):
    use()
    path.write_bytes(path.read_bytes()[:-100])
    *outcome, notices = use()
    assert outcome == ["rebuilt", 2, 0]
    assert "cache damaged: " in notices


def test_a_binary_that_the_driver_rejects_is_compiled_again_unless_required(use):
    use()
    *outcome, notices = use("pocl", "shim rejects_binaries 1")
    assert outcome == ["rebuilt", 2, 2]
    assert "cache mismatch: the driver rejects its image kernels" in notices
    with pytest.raises(EngineError, match="CACHE_MISMATCH"):
        use("pocl", "shim rejects_binaries 1", "cache-required 1")
