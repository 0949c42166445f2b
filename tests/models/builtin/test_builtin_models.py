from itertools import pairwise

import numpy as np
import onnx
import pytest

from harness.analysis.tasks import in_words, readings
from harness.config.catalog import load_catalog
from harness.core.model import Format
from harness.models import drawing, pictures
from harness.models.builtin.recogniser import ALPHABET
from harness.models.sessions import onnx_session
from harness.models.sources import source
from harness.models.workload import workload
from tests import ppocr

OCR_REC, SHUFFLENET = map(load_catalog(None).model, ("ocr_rec", "shufflenet_v2"))


def goldens(model, export=None, **options):
    load = workload(model, source(model, export), **options)
    return load, [[np.load(sample.goldens[0])] for sample in load.samples]


def test_ocr_rec_reads_unseen_lines_of_twelve_characters():
    session, rng = onnx_session(source(OCR_REC).path), np.random.default_rng(1)
    right = 0
    for _ in range(300):
        image, text = drawing.line(rng, 48, 400, 12)
        x = pictures.tensor([image], (1, 3, 48, 400), "float32", OCR_REC.pixels)
        read = in_words(OCR_REC, ["", *ALPHABET], session.run(None, {"x": x})[0])
        right += read == text and len(text) == 12
    assert right >= 0.98 * 300


def test_ocr_rec_reads_its_samples_at_several_widths():
    load, outputs = goldens(OCR_REC, vary_shapes=True)
    assert len({y.shape for (y,) in outputs}) >= 4
    assert [it.got for it in readings(OCR_REC, load, outputs)] == [it.label for it in load.samples]


def test_ocr_rec_is_small_and_needs_no_operator_that_ppocr_does_not():
    path = source(OCR_REC).path
    ours, theirs = (
        {it.op_type for it in onnx.load(p).graph.node} for p in (path, ppocr.onnx_file("rec"))
    )
    assert path.stat().st_size < 1_500_000
    assert ours <= theirs


def test_shufflenet_answers_strongly_and_differently_for_each_sample():
    load, outputs = goldens(SHUFFLENET)
    assert not load.warnings
    assert all(abs(a[0] - b[0]).max() > 0.5 for a, b in pairwise(outputs))


@pytest.mark.parametrize("model", [OCR_REC, SHUFFLENET], ids=lambda model: model.name)
@pytest.mark.parametrize(
    ("export", "kind"), [("paddle@2.6", Format.PDMODEL), ("paddle@3.3", Format.PADDLE_JSON)]
)
def test_paddles_exports_answer_as_the_onnx_form_does(model, export, kind):
    assert source(model, export).format == kind
    np.testing.assert_allclose(goldens(model, export)[1], goldens(model)[1], atol=1e-3)
