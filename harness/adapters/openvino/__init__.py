"""OpenVINO, through its Python package."""
