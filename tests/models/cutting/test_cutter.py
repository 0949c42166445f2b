import numpy as np
import pytest

from harness.config.catalog import load_catalog
from harness.models.cutting.cutter import Cutter
from harness.models.sources import source
from harness.models.workload import workload
from tests import ppocr
from tests.tiny_models import onnx_file


def answer(model):
    return workload(model, source(model))


def cutter_of(model, export=None):
    whole = workload(model, source(model, export))
    return Cutter(model, source(model, export), whole, answer), whole


@pytest.mark.parametrize("export", ["onnx", "paddle@2.6", "paddle@3.3"])
def test_the_tail_of_a_model_gives_the_wholes_answers_from_a_smaller_file(export):
    model = load_catalog(None).model("ocr_rec")
    cutter, whole = cutter_of(model, export)
    ends = sorted(cutter.program.seams.values())
    tail = cutter.model(cutter.program.ending_at(ends[-1], first=ends[-5]), "tail")
    for part, sample in zip(answer(tail).samples, whole.samples, strict=True):
        assert "x" not in part.inputs
        np.testing.assert_allclose(np.load(part.goldens[0]), np.load(sample.goldens[0]), atol=1e-4)
    assert (source(tail).params or source(tail).path).stat().st_size < 50_000


def test_a_cut_outputs_all_that_later_steps_would_read_but_no_shape(tmp_path):
    graph = """(float[1, n] x) => (float[1, n] y) {
        a = Relu(x) shape = Shape(a) b = Tanh(a) c = Neg(b) d = Reshape(c, shape) y = Add(a, d) }"""
    program = cutter_of(load_catalog(None).model(str(onnx_file(tmp_path, graph))))[0].program
    assert program.through(3).outputs == ("a", "c")
    reshape = program.ending_at(4, first=4)
    assert (reshape.inputs, reshape.steps) == (("a", "c"), (1, 4))


def test_a_published_paddle_model_can_be_cut():
    model = load_catalog(None).model(str(ppocr.paddle_folder("cls")))
    cutter, _ = cutter_of(model.but(shapes={"x": (1, 3, 48, 32)}))
    head = cutter.model(cutter.program.through(sorted(cutter.program.seams.values())[1]), "head")
    assert np.load(answer(head).samples[0].goldens[0]).shape == (1, 8, 24, 16)
