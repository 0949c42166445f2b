"""Weights pass through the converter a tile at a time, and come out as they would have whole."""

import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness.runtime.opt import ConversionError, deferred, nb, read_model, run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.conversion import convert
from harness.runtime.opt.passes import optimise
from harness.runtime.opt.quantisation.weights import quantise_weights
from harness.runtime.opt.readers.weight_file import WeightFile
from tests import ppocr
from tests.runtime import nb_bytes
from tests.runtime.opt.large_models import FORMS, harness_opt, weights


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(deferred, "TILE", 5000)


@pytest.mark.parametrize("form", FORMS)
def test_a_weight_is_never_held_whole(form, monkeypatch, tmp_path):
    monkeypatch.setattr(deferred, "TILE", 2**15)
    (weight,) = (made := weights(700, 1)).values()
    FORMS[form](made, tmp_path)
    read_model(tmp_path)  # for its imports
    tracemalloc.start()
    with (tmp_path / "out.nb").open("w+b") as file:
        nb.write_to(file, convert(read_model(tmp_path), weights="int16"), "test")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weight.nbytes / 2
    x = np.ones((1, 700), np.float32)
    (y,) = run(nb.read((tmp_path / "out.nb").read_bytes()), {"x": x})
    np.testing.assert_allclose(
        y, np.maximum(x @ weight.T / 2, 0), atol=0.2 if "qdq" in form else 1e-3
    )


def test_a_real_model_gives_the_same_bytes_streamed_as_in_memory(small_tiles):
    model = read_model(ppocr.paddle_folder("det"))
    whole = nb_bytes.write(quantise_weights(optimise(model.graph()), "int8"), "test")
    assert nb_bytes.write(convert(model, weights="int8"), "test") == whole


STEPS = {
    "transpose": lambda b, w: b.add("Transpose", w, perm=(2, 0, 1)),
    "reshape": lambda b, w: b.add("Reshape", b.add("Mul", w, 2.0), [7, -1]),
    "unit axes": lambda b, w: b.add("Reshape", STEPS["transpose"](b, w), [1, 31, 1, 21, 40]),
    "reshape, rearranged": lambda b, w: b.add("Reshape", STEPS["transpose"](b, w), [-1]),
    "slice": lambda b, w: b.add("Slice", w, [-33], [99], axis=1),
    "stride": lambda b, w: b.add("Slice", w, [1], [30], axis=2, step=2),
    "concat": lambda b, w: b.add("Concat", w, np.ones((21, 1, 31)), b.add("Relu", w), axis=1),
    "broadcast": lambda b, w: b.add("Sub", np.arange(80.0).reshape(2, 1, 40, 1), w),
    "expand": lambda b, w: b.add("Expand", w, [3, 1, 1, 1]),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_folding_by_tiles_equals_the_reference(step, small_tiles, tmp_path):
    weight = np.random.default_rng(0).normal(size=(21, 40, 31)).astype(np.float16)
    weight.tofile(tmp_path / "weight")
    b = GraphBuilder()
    stored = b.constant(WeightFile.at(tmp_path / "weight").tensor(0, weight.dtype, weight.shape))
    graph = b.finish(step(b, stored))
    written = nb.read(nb_bytes.write(optimise(graph), "test"))
    assert written.operators == ("Identity",)
    np.testing.assert_equal(run(written, {}), run(graph, {}))


def test_weights_that_change_under_the_converter_are_refused(tmp_path):
    FORMS["pdmodel"](weights(64, 1), tmp_path)
    graph = convert(read_model(tmp_path))
    (tmp_path / "model.pdiparams").write_bytes(b"")
    with pytest.raises(ConversionError, match="changed while it was being read"):
        nb_bytes.write(graph, "test")


def test_external_weights_must_be_whole_and_in_the_models_folder(opt):
    Path("model").mkdir()
    FORMS["onnx-external"](weights(64, 1), Path("model"))
    flags, data = ("--model_dir=model", "--optimize_out=out"), Path("model/weights")
    data.write_bytes(data.read_bytes()[:-1])
    assert "weights is cut short" in opt(*flags)[2]
    data.rename("elsewhere")
    status, _, errors = opt(*flags)
    assert status == 2 and "put that file there" in errors
    data.symlink_to("../elsewhere")
    assert "outside the model's folder" in opt(*flags)[2]


def test_a_budget_below_what_the_program_needs_is_refused_at_once(opt):
    FORMS["pdmodel"](weights(8, 1), Path())
    status, _, errors = opt("--model_dir=.", "--optimize_out=out", "--max_memory=10M")
    assert status == 1 and "--max_memory=10M cannot be kept: this model needs at least" in errors
    assert not list(Path().glob("*out*"))


def test_a_budget_is_kept_or_refused_but_never_exceeded(tmp_path):
    FORMS["pdmodel"](weights(2048, 1), tmp_path)
    status, peak, _ = harness_opt(tmp_path, "--max-memory", "160M")
    assert status == 0 and peak < 160e6

    (tmp_path / "model.pdmodel").unlink()
    # A softmax is not worked out by tiles, and this one takes several times 64 MB.
    body = "s = Constant<value_ints=[4096,4096]>() w = ConstantOfShape(s) y = Softmax(w)"
    header = '<ir_version: 8, opset_import: ["" : 17]> g (float[1] x) => (float[] y)'
    onnx.save(onnx.parser.parse_model(f"{header} {{ {body} }}"), tmp_path / "model.onnx")
    status, peak, errors = harness_opt(tmp_path, "--max-memory=160M")
    assert status == 1 and "a step needs more" in errors and peak < 160e6
