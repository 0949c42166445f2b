"""The predictor API: misuse, clones and threads."""

import numpy as np
import pytest

from harness.runtime.opt import run
from harness.runtime.opt.build import GraphBuilder
from tests.runtime.engine.driver import EngineError
from tests.runtime.engine.files import X, is_right, small_file, small_graph


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (X[:, :2], r"'x' must be float32 \[1,3,-1,-1\], but is float32 \[1,2,6,7\]"),
        (X[0], r"but is float32 \[3,6,7\]"),
        (X[..., :0], r"but is float32 \[1,3,6,0\]"),
        (X.astype(np.int64), "but is int64"),
        (X[:, :, :2], "Conv '.*': its window of 3 does not fit in 2 pixels"),
    ],
)
def test_a_wrong_input_is_named_and_the_predictor_goes_on(engine, x, message):
    engine.load(small_file())
    engine.run(X)
    with pytest.raises(EngineError, match=f"INPUT_MISMATCH: input mismatch: .*{message}"):
        engine.run(x)
    assert is_right(engine.run(X))


def test_calls_out_of_order_are_refused(engine):
    engine.load(small_file())
    with pytest.raises(EngineError, match="'x' is not set"):
        engine.ask("run")
    with pytest.raises(EngineError, match="there is no input 1; the model has 1"):
        engine.set_input(1, X)
    engine.set_input(0, X)
    with pytest.raises(EngineError, match="only after a successful run"):
        engine.output(0)
    engine.ask("run")
    with pytest.raises(EngineError, match="no such output"):
        engine.output(1)


def test_bad_options_are_refused(engine):
    with pytest.raises(EngineError, match="threads is 65, but must be 1 to 64"):
        engine.load(small_file(), threads=65)
    with pytest.raises(EngineError, match="no 'vax' kernels for this CPU"):
        engine.ask("load", "vax", 1, "model.nb")


def test_a_clone_outlives_its_source(engine):
    engine.load(small_file(), threads=2)
    engine.ask("clone")
    assert is_right(engine.run(X))


def test_allocates_only_when_a_shape_changes(engine):
    engine.load(small_file())
    engine.run(X)
    before = engine.ask("allocations")
    assert is_right(engine.run(-X), -X)
    assert engine.ask("allocations") == before
    assert is_right(engine.run(X[..., 1:]), X[..., 1:])


def test_a_profile_has_each_operators_time_and_only_on_request(engine):
    engine.load(small_file())
    assert engine.ask("timing", 0) == ""
    engine.ask("profile", 1)
    engine.load(small_file())
    engine.run(X)
    engine.run(X[..., 1:])
    nodes = small_graph().nodes
    rows = [engine.ask("timing", index).split() for index in range(len(nodes))]
    assert [row[:2] for row in rows] == [[node.op, "2"] for node in nodes]
    busy = [op for op, _, nanoseconds in rows if int(nanoseconds)]
    assert busy == ["Conv", "Conv", "ReduceMean", "MatMul"]  # a reshape is only a view
    assert engine.ask("timing", len(nodes)) == ""


def test_takes_int32_for_an_int64_input(engine):
    builder = GraphBuilder()
    engine.load(builder.finish(builder.add("Mul", builder.input("x", (2,), "int64"), 2**33)))
    assert engine.run(np.array([-1, 3], np.int32))[0].tolist() == [-(2**33), 3 * 2**33]


def test_outputs_keep_their_values_while_memory_is_reused(engine):
    builder = GraphBuilder()
    chain = [builder.input("x", X.shape)]
    for _ in range(6):
        chain.append(builder.add("Add", chain[-1], 1.0))
    graph = builder.finish({"late": chain[6], "early": chain[1], "input": chain[0]})
    engine.load(graph)
    np.testing.assert_array_equal(engine.run(X), run(graph, {"x": X}))


def test_a_chain_needs_memory_for_two_links_only(engine):
    builder, x = GraphBuilder(), np.zeros(2**16, np.float32)
    y = builder.input("x", x.shape)
    for _ in range(10):
        y = builder.add("Add", y, 1.0)
    engine.ask("largest-allocation", 2 * x.nbytes + 1024)
    engine.load(builder.finish(y))
    assert (engine.run(x)[0] == 10).all()


def test_clones_with_thread_pools_race_on_nothing(start):
    builder, rng = GraphBuilder(), np.random.default_rng(0)
    y = builder.input("x", (1, 9, 32, 48))
    y = builder.add("Conv", y, rng.standard_normal((10, 9, 1, 1)), activation="Tanh")
    y = builder.add("Conv", y, rng.standard_normal((10, 1, 3, 3)), group=10, pads=(1, 1, 1, 1))
    y = builder.add("Softmax", builder.add("Add", y, y), axis=1)
    graph, x = builder.finish(y), rng.standard_normal((1, 9, 32, 48)).astype(np.float32)
    with start("tsan") as engine:
        engine.load(graph, threads=3)
        assert is_right(engine.run(x), x, graph)
        assert engine.ask("race") == "0"
