"""ONNX Runtime's converter, which makes `.ort` files."""
