"""The real PP-OCR models, from both formats, against onnxruntime."""

import os
from collections import Counter
from functools import cache

import numpy as np
import pytest

from harness.runtime.opt import read_model, run
from harness.runtime.opt.passes import optimise
from tests import ppocr

SOURCES = {"onnx": ppocr.onnx_file, "paddle": ppocr.paddle_folder}
# Not the usual shapes, so that the dynamic axes count. So little text leaves `cls` undecided.
INPUTS = {
    "rec": lambda: ppocr.text_image((2, 3, 48, 280)),
    "det": lambda: ppocr.text_image((1, 3, 96, 160)),
    "cls": lambda: ppocr.text_image((1, 3, 48, 192), "o o"),
}


@cache
def golden(model):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(ppocr.onnx_file(model))
    return session.run(None, {"x": INPUTS[model]()})[0]


@cache
def graph(model, source):
    return read_model(SOURCES[source](model)).graph()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("model", INPUTS)
def test_matches_onnxruntime_before_and_after_the_passes(model, source):
    assert golden(model).max() > 0.5
    for form in (graph(model, source), optimise(graph(model, source))):
        (output,) = run(form, {"x": INPUTS[model]()})
        np.testing.assert_allclose(output, golden(model), atol=1e-4, strict=True)


@pytest.mark.parametrize("source", SOURCES)
def test_recognition_keeps_no_spelled_out_activation_or_normalisation(source):
    counts = Counter(node.op for node in optimise(graph("rec", source)).nodes)
    assert counts["LayerNorm"] == 5
    assert not counts.keys() & {"Clip", "Div", "HardSwish", "Identity", "Relu", "Sigmoid", "Swish"}
