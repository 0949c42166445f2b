"""ExecuTorch, through its Python package."""
