"""The ONNX project's own tests, for every operator that the converter claims."""

import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest

from harness.core.cache import cached
from harness.runtime.opt import ConversionError, read_model, run
from harness.runtime.opt.passes import optimise
from harness.runtime.opt.readers.onnx_rules import RULES

# In a process of its own: making the cases is slow and noisy, and can be done only once.
COLLECT = """
import pickle, sys
from onnx.backend.test.case.node import collect_testcases
claimed = set(sys.argv[2:])
cases = [c for c in collect_testcases() if {n.op_type for n in c.model.graph.node} <= claimed]
with open(sys.argv[1], "wb") as file:
    pickle.dump([(c.name, c.model, *c.data_sets[0]) for c in cases], file)
"""

# The limits in docs/internals/converter.md. A case may be refused for these, and for no other.
LIMITS = (
    "only two image axes",
    "only height and width",
    "mode='cubic'",
    "mode='wrap'",
    "antialias=1",
    "keep_aspect_ratio_policy=",
    "coordinate_transformation_mode=",
    "dilations=",
    "output_shape=",
    "auto_pad='SAME_UPPER'",
    "the indices output",
    "training",
    "only integers",
    "only weights can have a scale for each channel",
    "block_size=",
    "reduction=",
    "int64 is not supported",
)

# These expect coordinates from the output's size before rounding; onnxruntime differs too.
DISPUTED = {"test_resize_downsample_scales_linear_align_corners"}

ON_CONSTANTS = ("Constant", "ConstantOfShape", "Ceil", "Floor", "Range", "ScatterND")
ON_NARROW_TYPES = ("Equal", "Not", "Where", "QuantizeLinear", "DequantizeLinear")


@pytest.fixture(scope="module")
def cases():
    def collect(folder):
        command = [sys.executable, "-W", "ignore", "-c", COLLECT, folder / "cases", *RULES]
        subprocess.run(command, check=True)

    folder = cached("test-models", "onnx-cases", [onnx.__version__, sorted(RULES)], collect)
    return [case for case in pickle.loads((folder / "cases").read_bytes()) if in_scope(*case)]


def in_scope(name, model, inputs, outputs):
    """Of tensors of the types that a graph has or widens, none of them empty."""
    tensors = [*inputs[:1], *outputs[:1]]
    narrow = model.graph.node[-1].op_type in ON_NARROW_TYPES
    types = ("float32", "int64", *(["bool", "int8", "uint8", "int32"] if narrow else []))
    return name not in DISPUTED and all(
        isinstance(x, np.ndarray | np.generic) and x.dtype in types and x.size for x in tensors
    )


def as_exported(model, inputs, path):
    """The cases feed even weights and axes as inputs; an exported model holds those."""
    last = model.graph.node[-1].op_type
    fed = last not in ON_CONSTANTS and inputs[0].dtype in ("float32", "int64")
    for port, value in list(zip(model.graph.input, inputs, strict=True))[fed:]:
        tensor = (
            value if isinstance(value, onnx.TensorProto) else onnx.numpy_helper.from_array(value)
        )
        tensor.name = port.name
        model.graph.initializer.append(tensor)
    if last != "Split":
        del model.graph.output[1:]  # Masks and statistics serve training.
    if last == "Not":  # It is unchanged since opset 1, which its cases ask for.
        model.opset_import[0].version = 7
    onnx.save(model, path)
    return read_model(path)


@pytest.mark.parametrize("operator", sorted(RULES))
def test_operator_passes_its_cases_or_refuses_them_for_a_stated_limit(operator, cases, tmp_path):
    passed = 0
    for name, model, inputs, outputs in cases:
        if model.graph.node[-1].op_type != operator:
            continue
        try:
            graph = as_exported(model, inputs, tmp_path / f"{name}.onnx").graph()
        except ConversionError as error:
            assert any(limit in str(error) for limit in LIMITS), error
            continue
        feed = {port.name: inputs[0] for port in graph.inputs}
        for form in (graph, optimise(graph)):
            for port, got, want in zip(form.outputs, run(form, feed), outputs, strict=False):
                assert port.shape == want.shape, name
                np.testing.assert_allclose(got, want, 1e-3, 1e-5, err_msg=name)
                assert got.dtype == want.dtype or operator in ON_NARROW_TYPES
        passed += 1
    assert passed
