import numpy as np
from hypothesis import assume, given, settings

from harness.models.generated.blueprint import Blueprint, blueprints, realise
from harness.models.generated.files import as_model
from harness.models.generated.layers import LAYERS
from harness.models.onnx_writer import to_onnx
from harness.models.sessions import onnx_session
from harness.models.sources import source
from harness.runtime.opt import read_model, run


@settings(max_examples=60)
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


def test_paddle_exports_every_operator_with_the_same_meaning():
    window = {"kernel": (3, 2), "strides": (2, 1), "padding": "end"}
    filters = {**window, "out": 6, "grouping": "grouped", "bias": True}
    choices = {
        "Conv": {**filters, "dilations": (1, 2)},
        "ConvTranspose": filters,
        "LayerNorm": {},
        "MaxPool": {**window, "ceil_mode": False},
        "AveragePool": {**window, "padding": "none", "ceil_mode": True, "count_include_pad": False},
        "Resize": {"scales": (2, 3), "linear": True},
        "MatMul": {"out": 5},
        "Sub": {"operand": (3,), "swap": True},
        "Div": {"operand": (1,), "swap": False},
        "Mul": {"operand": 0, "swap": False},
        "Add": {"operand": (), "swap": False},
        "Concat": {"back": 1, "axis": 1},
        "Slice": {"axis": 2, "start": 1, "step": 2},
        "Transpose": {"perm": (0, 2, 3, 1)},
        "Softmax": {"axis": 1},
        "ReduceMean": {"axes": (3,)},
        "Reshape": {"shape": (0, 0, 1, -1)},
    }
    layers = [*choices.items(), *((name, {}) for name in LAYERS if name not in choices)]
    design = realise(Blueprint((1, 4, 20, 12), (0, 2), layers), seed=0)
    assert set(design.operators) == set(LAYERS)
    exported = source(as_model(design), "paddle@2.6")
    graph = read_model(exported.path, exported.params).graph()
    for x in design.inputs:
        np.testing.assert_allclose(run(graph, {"x": x}), run(design.graph, {"x": x}), rtol=1e-4)
