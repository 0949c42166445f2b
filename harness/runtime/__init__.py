"""The in-tree runtime: a converter in Python and an engine in C."""
