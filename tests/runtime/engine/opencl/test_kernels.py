"""Every kernel against the reference interpreter, and real models against onnxruntime."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from harness.runtime.opt.placement import fits, place
from harness.runtime.opt.places import BUFFER, HALF, IMAGE, PLACES
from harness.runtime.opt.versions import VERSION
from tests import ppocr
from tests.opencl_drivers import DRIVERS
from tests.runtime import nb_bytes
from tests.runtime.eager import place_eagerly
from tests.runtime.engine.cases import FAMILIES, assert_matches, cases
from tests.runtime.engine.driver import EngineError, Status
from tests.runtime.engine.test_models import SMALL, converted, golden, onnx_file

DEVICE_PLACES = (IMAGE, HALF, BUFFER)


@pytest.fixture(scope="module")
def engines(start_on):
    with start_on("pocl") as pocl, start_on("rusticl") as rusticl:
        yield {"pocl": pocl, "rusticl": rusticl}


@cache
def varied_cases():
    """Those in which an operator first has some places, mode or number of inputs."""
    seen, kept = set(), []
    for graph, inputs, expected in (case for family in FAMILIES for case in cases(family)):
        able = fits(graph)
        traits = {
            (node.op, *able[node.output], name, isinstance(value, str | int) and value)
            for node in graph.nodes
            for name, value in {**node.attributes, "inputs": len(node.inputs)}.items()
        }
        if not traits <= seen:
            kept.append((graph, inputs, expected))
        seen |= traits
    return kept


@pytest.mark.parametrize("where", DEVICE_PLACES)
@pytest.mark.parametrize("driver", DRIVERS)
def test_every_kernel_that_the_converter_counts_on_matches_the_reference(engines, driver, where):
    engine, ran = engines[driver], set()
    everything = [case for family in FAMILIES for case in cases(family)]
    # The places share the text of their kernels, so one of them is enough for every size.
    for graph, inputs, y in everything if (driver, where) == ("pocl", BUFFER) else varied_cases():
        placed = place_eagerly(graph, [where])
        if operators := {node.op for node in placed.nodes if node.place == where}:
            engine.load(placed)
            assert engine.ask("place") == where
            assert_matches(graph, *engine.run(*inputs), y, 2e-2 if where == HALF else 1e-5)
            ran |= operators
    assert ran == set(PLACES[where].kernels)


def test_what_the_converter_keeps_from_a_place_is_refused_there_or_else_is_right(engines):
    engine, refusals = engines["pocl"], set()
    for graph, inputs, expected in varied_cases():
        able = fits(graph)
        nodes = (n if IMAGE in able[n.output] else replace(n, place=IMAGE) for n in graph.nodes)
        try:
            engine.load(replace(graph, nodes=tuple(nodes)))
            assert_matches(graph, *engine.run(*inputs), expected)
        except EngineError as error:
            assert error.status in (Status.UNSUPPORTED, Status.INPUT_MISMATCH)
            refusals.update(re.findall(f"lacks: (.+) on {IMAGE}", error.message))
    assert {"LayerNorm", "Softmax", "Conv with groups", "Conv with this activation"} <= refusals


@cache
def placed_file(model, where):
    graph = place(converted(onnx_file(model)), [where, BUFFER])
    assert {node.place for node in graph.nodes if node.op.startswith("Conv")} == {where}
    return nb_bytes.write(graph, VERSION)


def check(engine, model, where, shape):
    [y] = engine.run(ppocr.text_image(shape))
    tolerance = 0.03 if where == HALF else 1e-3
    np.testing.assert_allclose(y, golden(model, shape), rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("where", DEVICE_PLACES)
@pytest.mark.parametrize("model", ("ocr_rec", "shufflenet_v2"))
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_model_matches_the_golden(engines, driver, model, where):
    engine = engines[driver]
    engine.load(placed_file(model, where))
    assert engine.ask("place") == where
    assert model != "shufflenet_v2" or "on cpu" not in engine.notices()[-1]
    check(engine, model, where, SMALL[model])


@pytest.mark.parametrize("model", ppocr.SHAPES)
def test_pp_ocr_matches_the_golden_as_shapes_change(engines, model):
    engine = engines["pocl"]
    engine.load(placed_file(model, IMAGE))
    assert engine.ask("place") == IMAGE
    for shape in (SMALL[model], (2, *SMALL[model][1:])):
        check(engine, model, IMAGE, shape)
