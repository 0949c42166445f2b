"""Small ONNX models for tests, written as text."""

import onnx

DOUBLING = "(float[1, n] x) => (float[1, n] y) { y = Add(x, x) }"


def onnx_file(folder, graph=DOUBLING, name="tiny.onnx"):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> tiny {graph}')
    onnx.save(model, folder / name, format="protobuf")
    return folder / name
