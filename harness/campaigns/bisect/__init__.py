"""Bisect: the first bad build, and the first bad operator or converter pass."""
