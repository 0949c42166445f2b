"""Emulated devices behind real servers."""
