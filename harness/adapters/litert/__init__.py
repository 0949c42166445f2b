"""LiteRT, which was TensorFlow Lite, through its Python package."""
