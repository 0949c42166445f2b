"""ONNX Runtime, through its Python package."""
