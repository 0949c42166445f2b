"""An ONNX model with its int8 weights as uint8, which means the same and cannot saturate.

On x86 without VNNI, onnxruntime multiplies uint8 by int8 into saturating 16-bit sums, with its
optimiser off too. That is a defect to catch, so the reference must not have it.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from harness.formats import inspected

# Among a node's inputs: the weights, their zero point, and the activations' zero point.
_PRODUCTS = {
    "QLinearConv": (3, 5, 2),
    "QLinearMatMul": (3, 5, 2),
    "QGemm": (3, 5, 2),
    "ConvInteger": (1, 3, 2),
    "MatMulInteger": (1, 3, 2),
    "MatMulIntegerToFloat": (1, 5, 4),
    "DynamicQuantizeMatMul": (1, 3, 0),
}


def without_saturation(path: Path) -> bytes | None:
    """None if the model has no such product."""
    if not any(name.rpartition(".")[2] in _PRODUCTS for name in inspected(path).operators):
        return None
    model = onnx.load(path, format="protobuf")
    graph = model.graph
    constants = {each.name: each for each in graph.initializer}
    constants |= {it.output[0]: it.attribute[0].t for it in graph.node if it.op_type == "Constant"}
    signed = {name for name, it in constants.items() if it.data_type == it.INT8}
    signed |= {
        it.name for it in graph.input if it.type.tensor_type.elem_type == onnx.TensorProto.INT8
    }
    shifted = {}
    for node in graph.node:
        if node.op_type not in _PRODUCTS:
            continue
        weights, zero, own_zero = _PRODUCTS[node.op_type]
        names = [*node.input, *[""] * (zero + 1 - len(node.input))]
        needed = {names[weights], names[zero]} - {""}
        if needed <= signed & constants.keys() and not {names[0], names[own_zero]} & signed:
            for index in (weights, zero):
                name = names[index]
                values = numpy_helper.to_array(constants[name]) if name else np.int8(0)
                names[index] = f"{name}/unsigned"
                shifted[names[index]] = np.asarray(values.astype(np.int16) + 128, np.uint8)
            node.input[:] = names
    graph.initializer.extend(numpy_helper.from_array(it, name) for name, it in shifted.items())
    return model.SerializeToString()
