"""A Python backend with a planted bad operator: its AveragePool takes the maximum."""

import onnx

from harness.models.sessions import onnx_session


class Predictor:
    def __init__(self, model):
        self.session = onnx_session(model.SerializeToString())

    def run(self, inputs):
        return self.session.run(None, inputs)


def load(path, options):
    model = onnx.load(path, format="protobuf")
    for node in model.graph.node:
        if node.op_type == "AveragePool":
            node.op_type = "MaxPool"
            kept = [it for it in node.attribute if it.name != "count_include_pad"]
            node.ClearField("attribute")
            node.attribute.extend(kept)
    return Predictor(model)
