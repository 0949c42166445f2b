"""The converter: Paddle and ONNX models in, one `.nb` file out."""
