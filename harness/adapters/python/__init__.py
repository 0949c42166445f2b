"""Any runtime that has a Python binding."""

from harness.adapters.python.adapter import PythonBackend

__all__ = ["PythonBackend"]
