"""Follows what a converter did to the tensors, so that a source's goldens judge its files."""

from harness.models.layout.fitting import fitted

__all__ = ["fitted"]
