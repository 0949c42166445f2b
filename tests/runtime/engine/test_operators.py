"""Every operator, on every instruction set, against the reference interpreter."""

import numpy as np
import pytest

from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.operators import ACTIVATIONS, OPERATORS
from tests.runtime.engine.cases import FAMILIES, cases


@pytest.fixture(
    scope="module",
    params=["host", "host-portable", "asan", "asan-portable", "arm64", "arm64-dot", "armv7"],
)
def target(request, start):
    with start(request.param) as driver:
        yield driver


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_matches_the_reference(target, family):
    for graph, inputs, expected in cases(family):
        target.load(graph)
        [y] = target.run(*inputs)
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        # A bounded activation hides the size of the sums, whose rounding errors it passes on.
        scale = max(scale, 5) if any("activation" in n.attributes for n in graph.nodes) else scale
        np.testing.assert_allclose(
            y, expected, rtol=1e-5, atol=1e-5 * scale, strict=True, err_msg=str(graph.nodes)
        )


def test_the_cases_cover_every_operator():
    used = {op for family in FAMILIES for graph, *_ in cases(family) for op in graph.operators}
    assert used == set(OPERATORS)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_no_activation_hides_a_nan(target, activation):
    builder = GraphBuilder()
    x = builder.input("x", (2, 1))
    y = builder.add("MatMul", x, np.ones((1, 9)), activation=activation, beta=1.0)
    target.load(builder.finish(y))
    [y] = target.run(np.array([[np.nan], [1]], np.float32))
    assert np.isnan(y[0]).all()
    assert np.isfinite(y[1]).all()
