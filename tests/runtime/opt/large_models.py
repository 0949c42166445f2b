"""Models of any weight, in each source format, and what converting one takes.

Each layer is a product with a transposed square weight, a scale and a ReLU: two passes rewrite
the weight, and the file holds it in another order than the source does.
"""

import json
import struct
import subprocess
import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness.runtime.opt.readers.paddle_messages import Program, Tensor

FLOAT32 = 5


def weights(width, count):
    rng = np.random.default_rng(0)
    return {f"w{i:05}": rng.random((width, width), np.float32) - 0.5 for i in range(count)}


def _onnx(weights, stored):
    nodes, tensors, x = [], [numpy_helper.from_array(np.float32(0.5), "half")], "x"
    for name, weight in weights.items():
        stored(name, weight, nodes, tensors)
        nodes.append(helper.make_node("Gemm", [x, name], [f"{name}.a"], transB=1))
        nodes.append(helper.make_node("Mul", [f"{name}.a", "half"], [f"{name}.b"]))
        nodes.append(helper.make_node("Relu", [f"{name}.b"], [x := f"{name}.y"]))
    ends = ([helper.make_tensor_value_info(end, 1, [1, len(weight)])] for end in ("x", x))
    graph = helper.make_graph(nodes, "large", *ends, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _initializer(name, weight, nodes, tensors):
    tensors.append(numpy_helper.from_array(weight, name))


def _constant_node(name, weight, nodes, tensors):
    nodes.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(weight)))


def _dequantised(name, weight, nodes, tensors):
    tensors.append(numpy_helper.from_array((weight * 255).astype(np.int8), f"{name}.q"))
    tensors.append(numpy_helper.from_array(np.full(len(weight), 1 / 255, "f4"), f"{name}.s"))
    nodes.append(helper.make_node("DequantizeLinear", [f"{name}.q", f"{name}.s"], [name], axis=0))


def _as_onnx(stored, **how):
    return lambda weights, folder: onnx.save(_onnx(weights, stored), folder / "model.onnx", **how)


def _pdiparams(weights, folder):
    with (folder / "model.pdiparams").open("wb") as file:
        for weight in weights.values():
            described = Tensor(dtype=FLOAT32, sizes=weight.shape).SerializeToString()
            file.write(struct.pack("<IQIi", 0, 0, 0, len(described)) + described)
            weight.tofile(file)


def _as_pdmodel(weights, folder):
    program = Program()
    block = program.blocks.add(index=0, parent=-1)

    def declare(name, shape, persistable=False):
        tensor = block.variables.add(name=name, persistable=persistable).type.dense.tensor
        tensor.dtype, tensor.sizes[:] = FLOAT32, shape

    def add(kind, inputs, output, **attribute):
        slots = [{"name": slot, "tensors": [name]} for slot, name in inputs.items()]
        results = [{"name": "Out", "tensors": [output]}]
        attributes = [attribute] if attribute else []
        block.operations.add(type=kind, inputs=slots, outputs=results, attributes=attributes)
        return output

    x = add("feed", {}, "x", name="col", i=0)
    for name, weight in weights.items():
        declare(name, weight.shape, persistable=True)
        x = add("matmul_v2", {"X": x, "Y": name}, f"{name}.a", name="trans_y", b=True)
        x = add("scale", {"X": x}, f"{name}.b", name="scale", f=0.5)
        x = add("relu", {"X": x}, f"{name}.y")
    add("fetch", {"X": x}, "fetch", name="col", i=0)
    for end in ("x", x):
        declare(end, [1, len(weight)])
    (folder / "model.pdmodel").write_bytes(program.SerializeToString())
    _pdiparams(weights, folder)


def _as_paddle_json(weights, folder):
    ops, width = [], len(next(iter(weights.values())))

    def result(*shape):
        return {"%": len(ops) + 1, "TT": {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, shape]}}

    def add(kind, *inputs, **attributes):
        listed = [{"N": name, "AT": {"#": "", "D": value}} for name, value in attributes.items()]
        used = [{"%": number} for number in inputs]
        ops.append({"#": f"1.{kind}", "A": listed, "I": used, "O": [result(1, width)]})
        return len(ops)

    x = add("data", name="x")
    for name, weight in weights.items():
        ops.append({"#": "p", "A": [0, 1, 1, name], "O": result(*weight.shape)})
        x = add("relu", add("scale", add("matmul", x, len(ops), transpose_y=True), scale=0.5))
    add("fetch", x, name="y")
    program = {"program": {"regions": [{"blocks": [{"ops": ops}]}]}}
    (folder / "model.json").write_text(json.dumps(program))
    _pdiparams(weights, folder)


FORMS = {
    "onnx": _as_onnx(_initializer),
    "onnx-external": _as_onnx(_initializer, save_as_external_data=True, location="weights"),
    "onnx-constants": _as_onnx(_constant_node),
    "onnx-qdq": _as_onnx(_dequantised),
    "pdmodel": _as_pdmodel,
    "paddle-json": _as_paddle_json,
}

# A process's peak starts at its parent's size, so a small one stands between.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(status)
"""


def harness_opt(folder, *flags):
    """The exit status, the peak resident bytes and the errors of converting to `out.nb`."""
    command = [sys.executable, "-m", "harness", "opt", f"--model_dir={folder}"]
    command += [f"--optimize_out={folder}/out", *flags]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], capture_output=True, text=True
    )
    return done.returncode, int(done.stdout), done.stderr
