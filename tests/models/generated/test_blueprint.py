import numpy as np
from hypothesis import assume, given, settings

from harness.models.generated.blueprint import Blueprint, blueprints, realise
from harness.models.generated.layers import LAYERS
from harness.models.onnx_writer import to_onnx
from harness.models.sessions import onnx_session
from harness.runtime.opt import run


@settings(max_examples=80)
@given(blueprints(LAYERS, 8))
def test_onnxruntime_and_the_reference_agree_on_every_generated_model(blueprint):
    assume(design := realise(blueprint, seed=0))
    session = onnx_session(to_onnx(design.graph).SerializeToString())
    for x in design.inputs:
        (golden,), (y,) = run(design.graph, {"x": x}), session.run(None, {"x": x})
        np.testing.assert_allclose(y, golden, atol=1e-5 + 1e-3 * abs(golden).max(), strict=True)


def test_a_layer_that_does_not_fit_is_passed_over_and_dynamic_axes_change():
    layers = [("LayerNorm", {}), ("Relu", {})]  # the first needs a fixed width
    design = realise(Blueprint((1, 2, 4, 4), (3,), layers), seed=0)
    assert design.operators == ("Relu",)
    assert {x.shape for x in design.inputs} == {(1, 2, 4, 4), (1, 2, 4, 9)}
