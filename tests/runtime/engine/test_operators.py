"""Every operator, on every instruction set, against the reference interpreter."""

import numpy as np
import pytest

from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.operators import ACTIVATIONS, COPIES, OPERATORS
from tests.runtime.engine.cases import FAMILIES, assert_matches, cases
from tests.runtime.engine.conftest import LESSER_SETS


@pytest.fixture(
    scope="module",
    params=[
        *("host", "host-portable", *(f"host-{isa}" for isa in LESSER_SETS)),
        *("asan", "asan-portable", "arm64", "arm64-dot", "armv7"),
    ],
)
def target(request, start):
    with start(request.param) as driver:
        yield driver


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_matches_the_reference(target, family):
    for graph, inputs, expected in cases(family):
        target.load(graph)
        assert_matches(graph, *target.run(*inputs), expected)


def test_the_cases_cover_every_operator():
    used = {op for family in FAMILIES for graph, *_ in cases(family) for op in graph.operators}
    assert used == set(OPERATORS) - set(COPIES)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_no_activation_hides_a_nan(target, activation):
    builder = GraphBuilder()
    x = builder.input("x", (2, 1))
    y = builder.add("MatMul", x, np.ones((1, 9)), activation=activation, beta=1.0)
    target.load(builder.finish(y))
    [y] = target.run(np.array([[np.nan], [1]], np.float32))
    assert np.isnan(y[0]).all()
    assert np.isfinite(y[1]).all()
