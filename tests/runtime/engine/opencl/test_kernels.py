"""Every kernel against the reference interpreter, and real models against onnxruntime."""

from dataclasses import replace

import numpy as np
import pytest

from harness.runtime.opt.operators import COPIES
from harness.runtime.opt.placement import place
from harness.runtime.opt.places import BUFFER, HALF, IMAGE, PLACES
from tests import ppocr
from tests.runtime.engine.cases import FAMILIES, assert_matches, cases
from tests.runtime.engine.driver import EngineError
from tests.runtime.engine.opencl.drivers import DRIVERS
from tests.runtime.engine.test_models import SMALL, converted, golden, onnx_file

DEVICE_PLACES = (IMAGE, HALF, BUFFER)


@pytest.fixture(scope="module", params=DRIVERS)
def engine(request, start_on):
    with start_on(request.param) as driver:
        yield driver


@pytest.mark.parametrize("where", DEVICE_PLACES)
def test_every_kernel_that_the_converter_counts_on_matches_the_reference(engine, where):
    ran = set()
    for family in FAMILIES:
        for graph, inputs, expected in cases(family):
            placed = place(graph, [where], eager=True)
            engine.load(placed)
            ran |= {node.op for node in placed.nodes if node.place == where}
            assert_matches(graph, *engine.run(*inputs), expected, 2e-2 if where == HALF else 1e-5)
    assert ran - set(COPIES) == set(PLACES[where].kernels)


@pytest.mark.parametrize("where", (IMAGE, BUFFER))
def test_an_operator_that_the_converter_keeps_from_a_place_is_refused_there(start_on, where):
    refused = set()
    with start_on() as engine:
        for graph, *_ in (cases(family)[i] for family in FAMILIES for i in range(3)):
            for node in graph.nodes:
                if node.op not in PLACES[where].kernels:
                    nodes = [replace(n, place=where) if n is node else n for n in graph.nodes]
                    with pytest.raises(EngineError, match=f"UNSUPPORTED.*{node.op} on {where}"):
                        engine.load(replace(graph, nodes=tuple(nodes)))
                    refused.add(node.op)
    assert {"LayerNorm", "ConvInt8", "Pad"} <= refused


@pytest.mark.parametrize("where", DEVICE_PLACES)
@pytest.mark.parametrize("model", SMALL)
def test_a_model_matches_the_golden_with_its_convolutions_on_the_device(engine, model, where):
    graph = place(converted(onnx_file(model)), [where, BUFFER])
    engine.load(graph)
    assert engine.ask("place") == where
    assert {node.place for node in graph.nodes if node.op.startswith("Conv")} == {where}
    [y] = engine.run(ppocr.text_image(SMALL[model]))
    tolerance = 0.05 if where == HALF else 1e-3
    np.testing.assert_allclose(y, golden(model, SMALL[model]), rtol=0, atol=tolerance, strict=True)
