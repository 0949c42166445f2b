"""Any runtime that has a Python binding."""
