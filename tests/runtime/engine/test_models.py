"""Real models, from source file to answer, against onnxruntime."""

import os
from functools import cache

import numpy as np
import pytest

from harness.config.catalog import load_catalog
from harness.models.sources import source
from harness.runtime.opt import read_model
from harness.runtime.opt.passes import optimise
from tests import ppocr

USUAL = {**ppocr.SHAPES, "ocr_rec": (1, 3, 48, 320), "shufflenet_v2": (1, 3, 224, 224)}
# Emulation is a hundred times slower.
SMALL = {
    "rec": (1, 3, 48, 32),
    "det": (1, 3, 64, 64),
    "cls": (1, 3, 48, 64),
    "ocr_rec": (1, 3, 48, 64),
    "shufflenet_v2": (1, 3, 64, 64),
}


def onnx_file(model):
    if model in ppocr.SHAPES:
        return ppocr.onnx_file(model)
    return source(load_catalog().models[model], "onnx").path


@cache
def converted(path):
    return optimise(read_model(path).graph())


@cache
def golden(model, shape):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(onnx_file(model))
    [y] = session.run(None, {session.get_inputs()[0].name: ppocr.text_image(shape)})
    assert np.abs(y).max() > 0.5
    return y


def check(engine, model, shape):
    [y] = engine.run(ppocr.text_image(shape))
    np.testing.assert_allclose(y, golden(model, shape), rtol=0, atol=1e-3, strict=True)
    return y


@pytest.mark.parametrize("model", USUAL)
def test_matches_as_shapes_change_and_gives_the_same_bits_on_more_threads(start, model):
    with start("host") as engine:
        engine.load(converted(onnx_file(model)))
        check(engine, model, SMALL[model])
        alone = check(engine, model, USUAL[model])
        check(engine, model, (2, *SMALL[model][1:]))
        engine.load(converted(onnx_file(model)), threads=3)
        np.testing.assert_array_equal(check(engine, model, USUAL[model]), alone)


@pytest.mark.parametrize("model", ppocr.SHAPES)
def test_matches_when_converted_from_paddle(start, model):
    with start("host") as engine:
        engine.load(converted(ppocr.paddle_folder(model)))
        y = check(engine, model, USUAL[model])
    assert model != "rec" or ppocr.decode(y) == ppocr.LINE


@pytest.mark.parametrize("target", ["arm64", "armv7"])
@pytest.mark.parametrize("model", SMALL)
def test_matches_on_arm(start, target, model):
    with start(target) as engine:
        engine.load(converted(onnx_file(model)))
        check(engine, model, SMALL[model])


@pytest.mark.parametrize("target", ["x86-without-avx", "armv7-without-neon"])
def test_a_cpu_without_avx2_or_neon_gets_the_portable_kernels(start, target):
    with start(target) as engine:
        engine.load(converted(onnx_file("cls")))
        assert engine.ask("isa") == "portable"
        check(engine, "cls", SMALL["cls"])
