"""Full INT8: from calibration inputs, and from a model that was quantised elsewhere."""

import os
from collections import Counter

import numpy as np
import onnx
import onnx.parser
import pytest

from harness.runtime.opt import ConversionError, nb, read_model, run
from harness.runtime.opt.command import main
from harness.runtime.opt.conversion import convert, convert_calibrated

NETWORK = """
<ir_version: 8, opset_import: ["" : 17]>
network (float[1,8,H,W] x) => (float[1,16,H,W] y) {
    a = Conv<pads=[1,1,1,1]>(x, first, bias)
    b = Relu(a)
    c = Conv<group=16>(b, depthwise)
    d = Conv(c, last)
    y = Add(d, b)
}
"""


def sample(seed):
    """With channels of unequal reach and off centre, as a real layer's are."""
    x = np.random.default_rng(seed).uniform(-0.5, 2, (1, 8, 12, 12))
    return {"x": (x * np.geomspace(0.2, 2, 8)[:, None, None]).astype(np.float32)}


@pytest.fixture
def path(tmp_path):
    model, rng = onnx.parser.parse_model(NETWORK), np.random.default_rng(0)
    shapes = {
        "first": (16, 8, 3, 3),
        "bias": 16,
        "depthwise": (16, 1, 1, 1),
        "last": (16, 16, 1, 1),
    }
    for name, shape in shapes.items():
        weight = rng.normal(0, 0.3, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def error(got, want):
    return np.sqrt(np.square(got - want).mean()) / want.std()


def test_calibrated_convolutions_stay_close_on_unseen_inputs(path):
    model = read_model(path)
    graph, losses = convert_calibrated(model, [sample(seed) for seed in range(8)])
    assert [node.op for node in graph.nodes] == ["ConvInt8", "Conv", "ConvInt8"]
    assert not losses
    (got,), (want,) = (run(each, sample(99)) for each in (graph, model.graph()))
    assert 0 < error(got, want) < 0.02


def test_no_pair_of_calibrated_weights_passes_the_bound_of_the_quick_kernels(path):
    graph, _ = convert_calibrated(read_model(path), [sample(0)])
    for node in graph.nodes[::2]:
        weight = np.asarray(graph.constants[node.inputs[1]]).astype(int)
        assert abs(weight[:, ::2] + weight[:, 1::2]).max() in (127, 128)


def test_a_layer_takes_the_full_range_of_weights_before_it_stays_in_float32(path):
    model, samples = read_model(path), [sample(0)]
    _, finest = convert_calibrated(model, samples, largest_loss=0)
    graph, losses = convert_calibrated(model, samples, largest_loss=max(finest.values()))
    assert not losses
    weights = [np.asarray(graph.constants[it.inputs[1]]).astype(int) for it in graph.nodes[::2]]
    assert max(abs(it[:, ::2] + it[:, 1::2]).max() for it in weights) > 128


def test_the_command_names_the_layers_that_stay_in_float32(path, tmp_path, capsys):
    np.save(tmp_path / "a.npy", sample(0)["x"])
    np.savez(tmp_path / "b.npz", **sample(1))
    flags = [f"--model_file={path}", f"--optimize_out={path}", f"--calibration_data={tmp_path}"]
    for limit, integer in [(0.02, True), (0.0001, False)]:
        assert main([*flags, f"--max_layer_loss={limit}"]) == 0
        assert ("kept in float32: 'y' would lose" in capsys.readouterr().out) != integer
        written = nb.read(path.with_suffix(".onnx.nb").read_bytes())
        assert ("ConvInt8" in written.operators) == integer


@pytest.mark.parametrize(
    ("x", "reason"),
    [
        (np.zeros((1, 8, 4, 4)), "a.npy: input 'x' float32[1, 8, ?, ?] cannot take float64"),
        (np.full((1, 8, 4, 4), np.nan, np.float32), "NaN"),
        (None, "not a whole .npy"),
    ],
)
def test_unfit_calibration_data_is_refused(path, tmp_path, capsys, x, reason):
    np.save(tmp_path / "a.npy", x)
    flags = [f"--model_file={path}", f"--optimize_out={path}", f"--calibration_data={tmp_path}"]
    assert main(flags) == 1
    assert reason in capsys.readouterr().err


def test_an_older_runtime_is_refused_before_calibrating(path):
    with pytest.raises(ConversionError, match=r"lacks full INT8 \(since 0.3\)"):
        convert_calibrated(read_model(path), [{}], target="0.2")


@pytest.mark.parametrize("activations", ["QInt8", "QUInt8"])
def test_a_qdq_model_answers_as_in_onnxruntime(path, activations):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        left = map(sample, range(4))

        def get_next(self):
            return next(self.left, None)

    quantised, kind = path.with_name("qdq.onnx"), quantization.QuantType[activations]
    quantization.quantize_static(path, quantised, Samples(), per_channel=True, activation_type=kind)
    options = onnxruntime.SessionOptions()
    # Its own integer kernels saturate on CPUs without VNNI.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (want,) = onnxruntime.InferenceSession(quantised, options).run(None, sample(99))

    graph = convert(read_model(quantised))
    counts = Counter(node.op for node in graph.nodes)
    assert counts["ConvInt8"] == 2
    assert not counts.keys() & {"Div", "Mul", "Sub"}
    assert error(run(graph, sample(99))[0], want) < 0.002
