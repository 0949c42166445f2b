"""ncnn, through its Python package."""
