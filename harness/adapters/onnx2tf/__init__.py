"""onnx2tf, which makes LiteRT's files from ONNX."""
