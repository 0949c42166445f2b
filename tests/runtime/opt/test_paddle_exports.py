"""Both Paddle readers, on what real Paddle versions export."""

import numpy as np
import pytest

from harness.runtime.opt import read_model, run
from harness.runtime.opt.conversion import convert
from tests.runtime.opt.paddle_exports import VERSIONS, exports


@pytest.mark.parametrize("network", ["layers", "tensors", "transformer", "mobilenet_v3"])
@pytest.mark.parametrize("format", VERSIONS)
def test_answers_as_paddle_does(format, network):
    model = read_model(exports(format) / network)
    x, *answers = np.load(exports(format) / network / "answers.npz").values()
    assert model.format == format
    assert [str(port) for port in model.inputs] == ["'x' float32[?, 3, ?, ?]"]
    for graph in (model.graph(), convert(model)):
        for index, (got, want) in enumerate(zip(run(graph, {"x": x}), answers, strict=True)):
            tolerance = 1e-4 * abs(want).max()
            np.testing.assert_allclose(got, want, 0, tolerance, err_msg=str(index), strict=True)


@pytest.mark.parametrize("format", VERSIONS)
def test_a_quantisation_aware_model_gets_integer_convolutions(format):
    folder = exports(format) / "quantisation_aware"
    x, want = np.load(folder / "answers.npz").values()
    model = read_model(folder)
    assert "ConvInt8" in convert(model).operators
    # Rounding may tip either way, and weights with one scale are rounded again by channel.
    for graph, tolerance in [(model.graph(), 0.001), (convert(model), 0.01)]:
        assert (run(graph, {"x": x})[0] - want).std() < tolerance * want.std()


def test_a_program_is_described_without_its_weights_and_beside_other_json(tmp_path):
    text = (exports("paddle-json") / "transformer/inference.json").read_text()
    (tmp_path / "inference.json").write_text(text.replace("1.gelu", "1.novel"))
    (tmp_path / "config.json").write_text('{"Global": {}}')
    model = read_model(tmp_path)
    assert model.unsupported == ("novel",)
    assert "layer_norm" in model.operators
