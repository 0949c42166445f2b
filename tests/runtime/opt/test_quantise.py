import numpy as np
import pytest

from harness.runtime.opt import ConversionError, nb, read_model, run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.command import main
from harness.runtime.opt.conversion import convert
from harness.runtime.opt.quantisation.weights import quantise_weights
from tests import ppocr


def layer(op, weight):
    builder = GraphBuilder()
    return builder.finish(builder.add(op, builder.input("x", (1, 4, 4, 4)), weight))


@pytest.mark.parametrize(("dtype", "levels"), [("int8", 127), ("int16", 32767)])
@pytest.mark.parametrize(("op", "axis"), [("Conv", 0), ("ConvTranspose", 1), ("MatMul", 3)])
def test_each_output_channel_is_within_half_of_its_own_step(op, axis, dtype, levels):
    reach = np.moveaxis(np.array([1e3, 1, 1e-3, 0]).reshape(4, 1, 1, 1), 0, axis)
    graph = layer(op, np.random.default_rng(0).uniform(-1, 1, (4, 4, 4, 4)) * reach)
    quantised = quantise_weights(graph, dtype)
    ((name, weight),) = graph.constants.items()
    assert quantised.constants[name].dtype == dtype
    assert (abs(quantised.expanded().constants[name] - weight) <= reach / levels * 0.51).all()


def test_a_weight_that_is_not_finite_is_refused():
    with pytest.raises(ConversionError, match="NaN"):
        quantise_weights(layer("Conv", np.full((1, 4, 1, 1), np.nan)), "int8")


@pytest.mark.parametrize(("kind", "share"), [("QUANT_INT8", 0.3), ("QUANT_INT16", 0.55)])
def test_recognition_shrinks_and_still_reads(kind, share, tmp_path):
    flags = [f"--model_dir={ppocr.paddle_folder('rec')}", f"--optimize_out={tmp_path}/rec"]
    assert main(flags) == 0
    whole = (tmp_path / "rec.nb").stat().st_size
    assert main([*flags, "--quant_model=true", f"--quant_type={kind}"]) == 0
    data = (tmp_path / "rec.nb").read_bytes()
    assert len(data) <= share * whole
    (scores,) = run(nb.read(data), {"x": ppocr.text_image(ppocr.SHAPES["rec"])})
    assert ppocr.decode(scores).strip() == ppocr.LINE


def test_runtime_0_1_gets_float_weights_or_the_reason_why_not():
    model = read_model(ppocr.onnx_file("cls"))
    assert not convert(model, target="0.1").scales
    with pytest.raises(ConversionError, match=r"runtime 0.1, which lacks int8 weights \(since 0.2"):
        convert(model, weights="int8", target="0.1")
