"""The runtimes' own files. Those that only a converter can write are tested with their adapters."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.formats import State, inspect_file, recognise
from tests.flatbuffer_models import CUSTOM, MUL, Tflite, toy_pte, toy_tflite

PARAM = """7767517
4 5
Input   data  0 1 data 0=10 1=8 2=3
Input   ids   0 1 ids
Embed   embed 1 1 ids vectors 0=4 1=9 3=36
Convolution conv 1 1 data map 0=4 1=1 6=12
"""

IR = """<?xml version="1.0"?>
<net name="toy" version="11"><layers>
<layer id="0" name="x" type="Parameter"><output>
  <port id="0" precision="FP32" names="x"><dim>1</dim><dim>-1</dim></port></output></layer>
<layer id="1" name="two" type="Const"><data element_type="f16" offset="0" size="2"/><output>
  <port id="0" precision="FP16"/></output></layer>
<layer id="2" name="mul" type="Multiply"><output>
  <port id="2" precision="FP32" names="y,twice"><dim>1</dim><dim>-1</dim></port></output></layer>
<layer id="3" name="end" type="Result"/>
</layers><edges><edge from-layer="2" from-port="2" to-layer="3" to-port="0"/></edges></net>"""


def with_weights(text, weights=bytes(4)):
    def write(path):
        path.write_text(text)
        path.with_suffix(".bin").write_bytes(weights)
        return path

    return write


FILES = {
    "m.tflite": lambda path: toy_tflite(path, open_axes=[1]),
    "m.pte": toy_pte,
    "m.param": with_weights(PARAM),
    "m.xml": with_weights(IR),
}


@pytest.mark.parametrize(
    ("name", "runtime", "tensors", "operators", "precision"),
    [
        ("m.tflite", "litert", "x float32[1,?] y float32[1,?]", "ADD MUL", "fp32"),
        (
            "m.pte",
            "executorch",
            "input0 float32[1,16] output0 float32[1,16]",
            "aten::mul.out",
            "fp32",
        ),
        (
            "m.param",
            "ncnn",
            "data float32[1,3,8,10] ids int32 vectors float32 map float32",
            "Convolution Embed",
            "fp32",
        ),
        ("m.xml", "openvino", "x float32[1,?] y float32[1,?]", "Multiply", "fp16"),
    ],
)
def test_a_file_tells_its_runtime_and_tensors(
    tmp_path, name, runtime, tensors, operators, precision
):
    path = FILES[name](tmp_path / name)
    found = inspect_file(path)
    assert (found.state, found.precision) == (State.WHOLE, precision)
    assert " ".join(map(str, (*found.inputs, *found.outputs))) == tensors
    assert " ".join(found.operators) == operators
    assert recognise(path.rename(tmp_path / "renamed.dat")).runtime == runtime


@pytest.mark.parametrize("name", FILES)
def test_half_a_file_is_truncated(tmp_path, name):
    path = FILES[name](tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert inspect_file(path).state == State.TRUNCATED


@pytest.mark.parametrize("name", FILES)
def test_damage_is_never_an_error(tmp_path, name):
    path = FILES[name](tmp_path / name)
    whole = path.read_bytes()

    @settings(max_examples=60)
    @given(st.dictionaries(st.integers(0, len(whole) - 1), st.integers(0, 255), max_size=4))
    def check(changes):
        path.write_bytes(bytes(changes.get(at, byte) for at, byte in enumerate(whole)))
        assert inspect_file(path).size == len(whole)

    check()


def test_openvino_s_weights_are_held_to_its_graph(tmp_path):
    found = inspect_file(with_weights(IR, b"1")(tmp_path / "m.xml"))
    assert (found.state, found.missing_bytes) == (State.TRUNCATED, 1)
    assert "m.bin" in found.problem


@pytest.mark.parametrize(
    ("text", "weights", "precision"),
    [
        (PARAM, np.uint32([7, 0x01306B47, 7]).tobytes(), "fp16"),
        (PARAM.replace("6=12", "6=12 8=2"), b"", "int8"),
    ],
)
def test_ncnn_s_precision_is_read_from_both_files(tmp_path, text, weights, precision):
    assert inspect_file(with_weights(text, weights)(tmp_path / "m.param")).precision == precision


def test_pnnx_s_own_graph_points_to_the_right_file(tmp_path):
    write = with_weights("7767517\n1 1\npnnx.Input in0 0 1 0\n")
    assert ".ncnn.param" in inspect_file(write(tmp_path / "m.pnnx.param")).problem


@pytest.mark.parametrize(("dtype", "precision"), [("int8", "int8"), ("float32", "int8-weights")])
def test_a_tflite_is_int8_only_if_its_activations_are(tmp_path, dtype, precision):
    graph = Tflite()
    scale = {"step": 0.5, "zero": -3} if dtype == "int8" else {}
    x, y, z = (graph.tensor(name, (1, 4), dtype, **scale) for name in "xyz")
    graph.operator(MUL, [x, graph.constant(np.int8([2]), step=1)], y)
    graph.operator(CUSTOM, [y], z, "Landmarks")
    found = inspect_file(graph.save(tmp_path / "m.tflite", [x], [z]))
    assert (found.precision, list(found.operators)) == (precision, ["Landmarks", "MUL"])
    assert (found.inputs[0].step, found.inputs[0].zero) == (scale.get("step"), scale.get("zero", 0))
