"""MNN and its converter, through their Python package."""
